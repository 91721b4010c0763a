"""Layouts: structures without their leaves."""
