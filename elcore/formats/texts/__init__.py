"""Marked-up text: news items, TEI and subtitles."""
