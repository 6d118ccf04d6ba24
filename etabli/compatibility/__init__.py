"""Code that exists only so that studies and models stored by earlier releases still open.

Two more modules belong here, but they must import from higher layers. `models.format_1_classes`
loads pickles whose state has changed, and `prediction.earlier_packages` loads models that have no
package.
"""
