"""Reads tables and logs as people save them, and writes tables that are safe to open."""
