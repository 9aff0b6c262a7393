"""Subtitles in SubRip (SRT) and WebVTT, as running text."""

import html
import re
from collections.abc import Iterator
from typing import Any

from elcore.formats.anchors import Cue
from elcore.formats.records import UnreadableError
from elcore.formats.scans.words import BLOCK, LINE, SPACE, Words, running_text

_TIME = r"(?:(\d{1,3}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,3}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-{{1,2}}>\s*{_TIME}(?!\d)")
_MARKUP = re.compile(r"<rt>[^<]*|</?[A-Za-z\d][^<>]*>|\{[\\yY][^{}]*\}|[\ufeff\u200e\u200f]")
_VOICE = re.compile(r"<v[ .][^<>]*>")
_DASH = re.compile(r"(?:[-–—]|>>)\s*(?=[^\W\d]|[\"'‘“.…])")
_DOTS = ("...", "…")
_MAX_GAP_IN_ROLL = 100
_MAX_ROLLED_LINES = 3
_MILLISECONDS = (3_600_000, 60_000, 1000)


def read_subtitles(content: str, with_anchors: bool) -> dict[str, Any]:
    """Return the fields `text` and `anchors`. A new speaker starts a paragraph."""
    words, speaker = Words(), None
    for cue, line in _without_rolled_lines(_cues(content)):
        voice = _VOICE.search(line)
        text = html.unescape(_MARKUP.sub("", line)).strip()
        dash = _DASH.match(text)
        before = BLOCK if dash or (voice and voice[0] != speaker) else LINE
        if voice:
            speaker = voice[0]
        if dash:
            text = text[dash.end() :]
        if words and text.startswith(_DOTS) and words.contents[-1].endswith(_DOTS):  # The sentence goes on.
            words.contents[-1] = words.contents[-1].rstrip(".…") or "…"
            text = text.lstrip(".…")
        for word in text.split(" "):
            if word := word.strip():
                words.add(word, before, cue if with_anchors else None)
                before = SPACE
    return running_text(words, keep_spaces=True)


def _cues(content: str) -> Iterator[tuple[Cue, list[str]]]:
    lines = content.split("\n")
    timings = [(number, timing) for number, line in enumerate(lines) if ">" in line and (timing := _TIMING.match(line))]
    is_webvtt = content.lstrip().startswith("WEBVTT")
    if not timings and content.strip() and not is_webvtt:
        raise UnreadableError("no subtitles: no line is like 00:00:01,000 --> 00:00:03,000", content[:200])
    stops = [number for number, _ in timings[1:]] + [len(lines)]
    for (number, timing), stop in zip(timings, stops, strict=False):
        shown = lines[number + 1 : stop]
        if is_webvtt and "" in shown:  # After it come comments, styles and the next cue's name.
            shown = shown[: shown.index("")]
        shown = [line for line in map(str.strip, shown) if line]
        is_numbered = not is_webvtt and stop < len(lines) and (lines[stop - 1].strip() or len(shown) > 1)
        if is_numbered and shown and shown[-1].lstrip("\ufeff").isdecimal():
            shown.pop()  # The next cue's number.
        if broken := next((line for line in shown if "-->" in line and line[0].isdigit()), None):
            raise UnreadableError(f"a time code after line {number + 1} is not valid", broken)
        yield Cue(_milliseconds(timing.groups()[:4]), _milliseconds(timing.groups()[4:])), shown


def _milliseconds(parts: tuple[str | None, ...]) -> int:
    whole = sum(int(part or 0) * unit for part, unit in zip(parts, _MILLISECONDS, strict=False))
    return whole + int((parts[3] or "").ljust(3, "0"))


def _without_rolled_lines(cues: Iterator[tuple[Cue, list[str]]]) -> Iterator[tuple[Cue, str]]:
    """Live and automatic subtitles roll up: a cue starts with the lines that the one before it ended with."""
    previous: list[str] = []
    previous_end = 0
    for cue, lines in cues:
        plain = [_MARKUP.sub("", line).strip() for line in lines]
        is_flash = cue.end - cue.start <= _MAX_GAP_IN_ROLL
        may_roll = cue.start - previous_end <= _MAX_GAP_IN_ROLL and (len(plain) > 1 or len(previous) > 1 or is_flash)
        n_rolled = _n_repeated(previous, plain) if may_roll else 0
        yield from ((cue, line) for line in lines[n_rolled:])
        previous, previous_end = plain, cue.end


def _n_repeated(previous: list[str], lines: list[str]) -> int:
    """Count the first `lines` that are also the last of `previous`."""
    counts = range(1, min(len(lines), _MAX_ROLLED_LINES) + 1)
    return max((n for n in counts if lines[:n] == previous[-n:]), default=0)
