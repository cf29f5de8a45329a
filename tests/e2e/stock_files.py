"""Writes made-up hours in version 1 of the format of the server's `stock` folder."""

import random


def fnv(data):
    value = 0xcbf29ce484222325
    for byte in data:
        value = (value ^ byte) * 0x100000001b3 % 2**64
    return value


def write_hour(folder, start, nodes):
    """`nodes` has (cluster, cards) by name. A card is (uuid, model, account or None, load)."""
    body, words = bytearray(), {}

    def put(*items):
        for item in items:
            if isinstance(item, str):
                fresh = item not in words
                put(words.setdefault(item, len(words)))
                if fresh:
                    put(len(item.encode()))
                    body.extend(item.encode())
                continue
            while item >= 128:
                body.append(item % 128 + 128)
                item //= 128
            body.append(item)

    hour_ms, all_slots = 3_600_000, 0xfff
    put(start, len(nodes))
    for name, (cluster, cards) in nodes.items():
        put(name, cluster, 0, len(cards))
        for uuid, model, account, load in cards:
            put(fnv(uuid.encode()) % 2**32, model, all_slots, hour_ms, int(bool(account)))
            if account:
                put(account, "", all_slots, hour_ms, hour_ms, hour_ms * load // 100)
    folder.mkdir(exist_ok=True)
    (folder / f"{start}.hour").write_bytes(b"gpuyard-stock 1\n%016x" % fnv(body) + body)


def made_up_hours(first, count, machines):
    """`machines` has (cluster, model, cards, accounts) by name. Days are busier than nights."""
    chance, holders = random.Random(7), {}
    for start in range(first, first + count * 3600, 3600):
        busy = 0.65 if 1 <= start // 3600 % 24 <= 13 else 0.15
        nodes = {}
        for name, (cluster, model, cards, accounts) in machines.items():
            uuids = [f"{name}-{index}" for index in range(cards)]
            for uuid in uuids:
                if uuid not in holders or chance.random() < 0.3:
                    account = chance.choice(accounts) if chance.random() < busy else None
                    holders[uuid] = account, chance.choice([0, 20, 70, 95])
            nodes[name] = cluster, [(uuid, model, *holders[uuid]) for uuid in uuids]
        yield start, nodes
