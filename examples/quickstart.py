"""Declare a format, then write, read, view, edit and export it.

python -m examples.quickstart
"""

import enum

import reflectfb as fb


@fb.enum(fb.int8)
class Color(enum.IntEnum):
    RED = 0
    BLUE = 2


@fb.struct
class Vec3:
    x: fb.float32
    y: fb.float32
    z: fb.float32


@fb.table
class Weapon:
    name: str
    damage: fb.int16 = 0


@fb.table(identifier="MONS")
class Monster:
    name: str
    hp: fb.int16 = 100
    color: Color = Color.BLUE
    pos: Vec3 | None = None
    weapons: list[Weapon] = fb.field(factory=list)


def main() -> None:
    orc = Monster(name="orc", hp=80, pos=Vec3(1, 2, 3), weapons=[Weapon(name="axe", damage=5)])
    data = fb.encode(orc)
    print(f"Encoded in {len(data)} bytes.")
    print("Decoded:", fb.decode(Monster, data))

    # A view reads only what you ask for, straight from the bytes.
    print("Viewed:", fb.view(Monster, data).weapons[0].name)

    # Over a writable buffer, an assignment changes just that field's bytes.
    edited = bytearray(data)
    fb.view(Monster, edited).hp = 55
    print("\nEdited in place, as JSON:")
    print(fb.to_json(fb.decode(Monster, edited)))

    print("\nThe schema, for other languages:")
    print(fb.schema_of(Monster).to_fbs(portable=True))


if __name__ == "__main__":
    main()
