"""All that is kept only so that what earlier releases stored still opens.

Two more modules belong here, but must import higher layers: `models.format_1_classes` for
pickles whose state has changed, and `prediction.earlier_packages` for models with no package.
"""
