"""Serial records, as docs/formats.md describes them, for undamaged logs."""

import json
import re
import zlib
from typing import Any
from urllib.parse import unquote

FRAME = re.compile(r"@bb1:(\w{12}):(\d+)\.(\d+)[+=](\S*);\w{8}")
PIECE = 40


def read(log: bytes) -> list[dict[str, Any]]:
    pieces: dict[tuple[str, str], dict[str, str]] = {}
    for boot, number, part, text in FRAME.findall(log.decode(errors="replace")):
        pieces.setdefault((boot, number), {})[part] = text
    texts = ("".join(parts.values()) for parts in pieces.values())
    return [json.loads(unquote(text.replace("^", '"').replace("~", " "))) for text in texts]


def write(boot: int, records: list[dict[str, Any]]) -> str:
    lines = []
    for number, record in enumerate(records, 1):
        text = json.dumps(record, separators=(",", ":"))
        text = re.sub(r'[^\w{}\[\]:,.+/=()" -]', lambda odd: f"%{ord(odd[0]):02x}", text)
        text = text.replace('"', "^").replace(" ", "~")
        for part, start in enumerate(range(0, len(text), PIECE), 1):
            link = "+" if start + PIECE < len(text) else "="
            body = f"@bb1:{boot:012x}:{number}.{part}{link}{text[start : start + PIECE]}"
            lines.append(f"{body};{zlib.crc32(body.encode()):08x}\n")
    return "".join(lines)
