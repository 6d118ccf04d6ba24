"""Graphs, trees and molecules: one in each row."""
