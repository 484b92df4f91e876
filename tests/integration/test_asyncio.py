import asyncio

from lookalike import Client, Collection
from lookalike.aio import AsyncClient, AsyncCollection
from tests.pictures import picture
from tests.refusals import refused


def test_calls_run_together_and_raise_as_the_plain_ones_do(stack):
    async def main():
        async with AsyncClient(stack.address, api_key=stack.key) as client:
            photos = await client.create_collection("asyncio", "classic")
            await asyncio.gather(*(photos.add(str(seed), picture(seed)) for seed in range(6)))
            assert [image.id for image in await photos.images()] == list("012345")
            assert (await photos.search(picture(4))).hits[0].id == "4"
            await client.delete_collection("asyncio")
            with refused("COLLECTION_NOT_FOUND"):
                await client.collection("asyncio").count()

    asyncio.run(main())


def test_no_method_is_missing():
    def methods(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    assert methods(AsyncCollection) == methods(Collection)
    assert methods(AsyncClient) == methods(Client)
