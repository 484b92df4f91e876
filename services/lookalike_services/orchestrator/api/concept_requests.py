"""Checks a caller's lesson, and turns the image files in it into what the learner reads."""

from collections.abc import Sequence

from lookalike.v1 import concepts_pb2 as messages
from lookalike.v1.concepts_pb2 import Attributes, Lesson, Mark
from lookalike_services.core import limits
from lookalike_services.core.errors import Reason, ServiceError, check_limit
from lookalike_services.core.features import example_fields
from lookalike_services.internal.v1.learner_pb2 import ConceptDraft
from lookalike_services.internal.v1.records_pb2 import CollectionRecord, ExampleRecord
from lookalike_services.orchestrator.backend import Backend, original_of
from lookalike_services.orchestrator.checks import check_id, invalid, unknown_image

type Request = (
    messages.TeachConceptRequest
    | messages.GetConceptRequest
    | messages.FindMatchesRequest
    | messages.SuggestExamplesRequest
    | messages.ClassifyImageRequest
)


def draft_of(backend: Backend, request: Request) -> ConceptDraft:
    collection = backend.store.collections.get(request.collection)
    draft = ConceptDraft(collection=collection, concept=request.concept)
    if isinstance(request, messages.TeachConceptRequest):
        lesson = request.lesson
    elif request.HasField("draft"):
        lesson = request.draft
    else:
        return draft
    _check(lesson)
    files = [mark for mark in lesson.marks if mark.data and mark.answer != Mark.ANSWER_FORGET]
    draft.files.extend(_extracted(backend, collection, files))
    marks = [
        Mark(id=original_of(mark.data).sha256.hex() if mark.data else mark.id, answer=mark.answer)
        for mark in lesson.marks
        if not mark.data or mark.answer == Mark.ANSWER_FORGET
    ]
    stored_ids = backend.store.images.resolve(collection, [mark.id for mark in marks])
    for mark, stored_id in zip(marks, stored_ids, strict=True):
        mark.id = stored_id
    lesson.ClearField("marks")
    draft.lesson.CopyFrom(lesson)
    draft.lesson.marks.extend(marks)
    return draft


def example_to_classify(
    backend: Backend, collection: CollectionRecord, request: messages.ClassifyImageRequest
) -> ExampleRecord:
    fields = example_fields(collection)
    if request.HasField("data"):
        [content] = backend.read_outside([original_of(request.data)], fields)
        return ExampleRecord(id="outside", content=content)
    ids = backend.store.images.resolve(collection, [request.id])
    if not (entries := backend.store.images.entries(collection, ids, fields)):
        raise unknown_image(collection, request.id)
    return entries[0].example()


def _check(lesson: Lesson) -> None:
    check_limit("marks in a lesson", len(lesson.marks), limits.MARKS)
    check_limit("bytes of rules", len(lesson.rules.encode()), limits.RULES_BYTES)
    if lesson.attributes not in Attributes.values():
        raise invalid(f"there is no set of attributes with the number {lesson.attributes}")
    for mark in lesson.marks:
        if mark.id or not mark.data:
            check_id(mark.id)
        if mark.answer not in (Mark.ANSWER_YES, Mark.ANSWER_NO, Mark.ANSWER_FORGET):
            raise invalid(f"the mark of {mark.id!r} needs an answer")


def _extracted(
    backend: Backend, collection: CollectionRecord, marks: Sequence[Mark]
) -> list[ExampleRecord]:
    originals = [original_of(mark.data) for mark in marks]
    extractions = backend.extract(originals, example_fields(collection), query=True)
    examples = []
    for mark, original, extraction in zip(marks, originals, extractions, strict=True):
        name = mark.id or original.sha256.hex()
        if extraction.HasField("failure"):
            message = f"the example {name!r} cannot be read: {extraction.failure.message}"
            raise ServiceError(Reason.INVALID_EXAMPLES, message)
        examples.append(
            ExampleRecord(
                id=name,
                yes=mark.answer == Mark.ANSWER_YES,
                outside=True,
                sha256=original.sha256,
                content=extraction.fields,
            )
        )
    return examples
