"""Search by words, whose model is too large a download for `make test`."""

SUBJECTS = {"astronaut": "an astronaut", "coffee": "a cup of coffee", "cat": "a cat"}


def test_words_find_their_picture_alone_and_with_an_image(client, sample_folder):
    photos = client.create_collection("words", profile="text")
    photos.index(sample_folder)
    for name, words in SUBJECTS.items():
        assert photos.search(text=words).hits[0].id == f"{name}.jpg"
    for name in ("coffee", "astronaut"):
        assert photos.search(id="cat.jpg", text=SUBJECTS[name]).hits[0].id == f"{name}.jpg"
