import asyncio
import random

from tests.faults.process import FULL, SEED

ROUNDS = 5 if FULL else 1


async def test_of_a_hundred_who_race_for_the_last_slot_one_gets_it_and_all_are_answered(bot, teams):
    racers = [teams.add_member(f"P{number}") for number in range(100)]
    await bot.begin()
    for days in range(3, 3 + ROUNDS):
        for person, gpus in ((bot.alice, 4), (bot.bob, 2)):
            await bot.answer_to(person, f"reserve {gpus} gpus 6h olvi-1 in {days * 24 - 1} hours")
        before = len(teams.posted)
        asks = [teams.dm(racer, f"reserve 1 gpu 2h olvi-1 in {days} days") for racer in racers]
        asks += asks[:20]  # Teams delivers some twice
        random.Random(SEED + days).shuffle(asks)
        assert set(await asyncio.gather(*map(bot.deliver, asks))) == {200}

        def answers(racer, before=before):
            return [message.text for message in teams.posted[before:] if message.conversation == racer.dm_id]

        await teams.until(lambda: all(map(answers, racers)), 60)
        won = [r for r in bot.stored().reservations if r.gpus == 1][days - 3 :]
        told = [racer.entra_id for racer in racers if won[0].key in answers(racer)[0].partition("\n")[0]]
        assert told == [reservation.owner for reservation in won]
        assert {len(answers(racer)) for racer in racers} == {1}
    await bot.kill()
