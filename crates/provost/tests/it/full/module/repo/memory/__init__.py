"""Packets, and their store."""
