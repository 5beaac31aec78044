"""Time the commands on the bundled data, reports included.

python benchmarks/commands.py
"""

from measure import judge, run

PLACING = "layout --viscous-length 50um --sensor ideal --target panel --panel 690x345+ --max-channels"
COMMANDS = [
    ("--help", 0.3),
    ("conditions --condition aircraft", 1.5),
    ("layout --condition aircraft", 3),
    ("layout --viscous-length 0.1um --panel 1x1m", 3),
    (f"{PLACING} 64", 10),
    (f"{PLACING} 64 --history 32+", 60),
    (f"{PLACING} 256", 60),
    ("whatif --pitch 47x24+", 3),
    ("whatif --pitch 47x24+ --count 8x8", 3),
    ("whatif --pitch 141x18+ --history 32+", 3),
    ("evaluate", None),
    ("analyze", 20),
    ("whatif", 60),
]

if __name__ == "__main__":
    for command, limit in COMMANDS:
        seconds, gigabytes = min(run(*command.split()) for _ in range(2 if limit and limit < 5 else 1))
        judge(f"{command} ({gigabytes:.2f} GB)", seconds, "s", at_most=limit)
