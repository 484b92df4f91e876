"""One run of indexing: compares a folder with a collection, and makes the changes."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lookalike.errors import Failure, LookalikeError
from lookalike.files import Progress, read_file
from lookalike.images import ImageCalls, failure_of
from lookalike.metadata.apply import MetadataReport
from lookalike.mirror.folders import identify
from lookalike.mirror.nesting import adoptable, enclosing, overlapping, path_of
from lookalike.mirror.plan import Known, Plan, make_plan
from lookalike.scan import FoundFile, Scan, as_text, path_below, scan_folder
from lookalike.set_aside import SetAsideCalls
from lookalike.upload import send_in_batches
from lookalike.v1 import images_pb2 as pb
from lookalike.v1.folders_pb2 import ListFoldersRequest, PutFolderRequest
from lookalike.v1.folders_pb2_grpc import FolderServiceStub

# Removal is "mass" if it takes all of a folder's images, most and more than a few, or many.
FEW_IMAGES = 5
MANY_IMAGES = 200


@dataclass
class IndexReport:
    """Counts of images. `skipped` counts the files that are no pictures, by extension.

    `set_aside` has the ids whose metadata or marks wait for their pictures to return.
    """

    added: int = 0
    updated: int = 0
    moved: int = 0
    removed: int = 0
    unchanged: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    failed: list[Failure] = field(default_factory=list)
    metadata: MetadataReport | None = None
    set_aside: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


class Mirror:
    def __init__(
        self, collection: SetAsideCalls, scan: Scan, prefix: str | None, share: tuple[int, int]
    ) -> None:
        self._collection = collection
        self._share = share
        self._stub = FolderServiceStub(collection.connection.channel)
        request = ListFoldersRequest(collection=collection.name)
        self._folders = collection.connection.call(self._stub.ListFolders, request).folders
        images = _images_by_folder(collection)
        self._report = IndexReport(skipped=dict(scan.skipped), failed=list(scan.failed))
        self._root = scan.root
        # A subfolder of a mirrored folder is brought up to date as a part of that.
        outer = enclosing(scan.root, prefix, self._folders, images)
        self.folder = outer or identify(scan, prefix, self._folders, images)
        self._part = path_below(scan.root, path_of(self.folder))
        self._scan = scan_folder(path_of(outer)) if outer else scan
        self.prefix = self.folder.prefix + as_text(self._part)

        self._adopted = {} if outer else adoptable(self.folder, self._folders, images)
        known = images.pop(self.folder.id, {}) | self._adopted
        self._known = {id: each for id, each in known.items() if self._covers(each.relative)}
        owners = {id: key for key, ids in images.items() for id in ids if id not in self._adopted}
        self._report.remarks = list(self._remarks(set(owners.values())))
        self._files = self._files_by_id(owners)

    def holds(self, image: pb.Image) -> bool:
        """Whether an image came from the folder that was asked for."""
        file = image.file
        return file.folder_id == self.folder.id and self._covers(os.fsdecode(file.relative_path))

    def is_mine(self, id: str) -> bool:
        """Whether an image falls to this share."""
        index, shares = self._share
        return shares == 1 or int.from_bytes(hashlib.sha256(id.encode()).digest()) % shares == index

    def run(self, allow_mass_removal: bool, keep_missing: bool, progress: Progress) -> IndexReport:
        plan = make_plan(self._scan, self._files, self._known)
        gone = [] if keep_missing else plan.gone
        if not allow_mass_removal:
            self._refuse_mass_removal(len(gone), len(plan.overwritten))
        if self.folder not in self._folders:
            request = PutFolderRequest(collection=self._collection.name, folder=self.folder)
            self._collection.connection.call(self._stub.PutFolder, request)

        # A rename may cross shares, so the first makes them all.
        if self._share[0] == 0:
            self._adopt()
            self._move(plan.moves)
        self._touch([id for id in plan.touched if self.is_mine(id)])
        self._send([id for id in plan.send if self._is_mine_to_send(id, plan)], progress)
        self._report.removed = self._delete([id for id in gone if self.is_mine(id)])
        unchanged = self._files.keys() - plan.send - plan.moves.keys()
        self._report.unchanged = sum(map(self.is_mine, unchanged))
        if lost := self._known.keys() & {*gone, *plan.send, *plan.moves}:
            waiting = {entry.id for entry in self._collection.set_aside()}
            self._report.set_aside = sorted(filter(self.is_mine, lost & waiting))
        return self._report

    def _covers(self, relative: str) -> bool:
        return relative.startswith(self._part)

    def _remarks(self, other_ids: set[str]) -> Iterator[str]:
        if self._part:
            yield f"This is a part of {path_of(self.folder)}, so its ids begin with {self.prefix}"
        if self._adopted:
            count = len(self._adopted)
            yield f"Images of subfolders that were indexed before take this folder's ids: {count:,}"
        others = [folder for folder in self._folders if folder.id in other_ids]
        for path in overlapping(self.folder, others):
            yield f"{path} is indexed under other ids, so files in both folders are stored twice"

    def _files_by_id(self, owners: dict[str, str]) -> dict[str, FoundFile]:
        paths = {folder.id: os.fsdecode(folder.path) for folder in self._folders}
        files: dict[str, FoundFile] = {}
        for file in (each for each in self._scan.files if self._covers(each.relative)):
            id = self.folder.prefix + as_text(file.relative)
            if id not in owners and id not in files:
                files[id] = file
                continue
            other_folder = paths.get(owners.get(id, ""))
            holder = f"a file of {other_folder}" if other_folder else "another image"
            message = f"{holder} has this id; give this folder a --prefix, such as 'name/'"
            if other_folder and not self._known:
                raise LookalikeError("ID_TAKEN", f"{id}: {message}")
            self._report.failed.append(Failure(id, "ID_TAKEN", message))
        return files

    def _refuse_mass_removal(self, gone: int, overwritten: int) -> None:
        had = len(self._known)
        most = max(had / 2, FEW_IMAGES)
        old = next((each for each in self._folders if each.id == self.folder.id), self.folder)
        if gone and old.path != self.folder.path:
            raise LookalikeError(
                "MASS_REMOVAL",
                f"{self._root} looks like {path_of(old)} after a move, but may be a partial copy, "
                f"which needs a --prefix of its own: it lacks {gone:,} of the {had:,} images",
            )
        if gone and (gone == had or gone > min(most, MANY_IMAGES)):
            lost, fate = gone, "have no file there any more"
        elif gone + overwritten > most:  # cameras give the same names on every card
            lost, fate = gone + overwritten, "are gone or have another file in their place"
        else:
            return
        raise LookalikeError(
            "MASS_REMOVAL",
            f"{lost:,} of the {had:,} images from {self._root} {fate}, "
            "as if a drive were missing or swapped",
        )

    def _is_mine_to_send(self, id: str, plan: Plan) -> bool:
        waits_for_move = id in plan.moves or id in plan.vacated
        return self._share[0] == 0 if waits_for_move else self.is_mine(id)

    def _adopt(self) -> None:
        updates = (pb.ImageUpdate(id=id, file=self._file(old)) for id, old in self._adopted.items())
        list(self._write(updates, self._collection._update))

    def _move(self, moves: dict[str, str]) -> None:
        # Where names were swapped or shifted, an image steps aside before another takes its id.
        aside = {old: f"{old} (moving)" for old in moves.values() if old in moves}
        steps = [
            pb.ImageMove(id=old, new_id=aside[old], file=self._facts(new))
            for new, old in moves.items()
            if old in aside
        ]
        list(self._write(steps, self._collection._move))
        self._delete([new for new in moves if new in self._known and new not in aside])
        steps = [
            pb.ImageMove(id=aside.get(old, old), new_id=new, file=self._facts(new))
            for new, old in moves.items()
        ]
        self._report.moved = len(list(self._write(steps, self._collection._move)))

    def _touch(self, ids: list[str]) -> None:
        updates = (pb.ImageUpdate(id=id, file=self._facts(id)) for id in ids)
        list(self._write(updates, self._collection._update))

    def _send(self, ids: list[str], progress: Progress) -> None:
        report = self._report
        earlier_failures = len(report.failed)
        progress(0, len(ids))
        for id in self._write(self._read(ids), self._collection._add):
            if id in self._known:
                report.updated += 1
            else:
                report.added += 1
            failures = len(report.failed) - earlier_failures
            progress(report.added + report.updated + failures, len(ids))
        progress(len(ids), len(ids))

    def _read(self, ids: list[str]) -> Iterator[pb.NewImage]:
        for id in ids:
            try:
                yield pb.NewImage(id=id, data=read_file(self._files[id].path), file=self._facts(id))
            except LookalikeError as error:
                self._report.failed.append(Failure.of(id, error))

    def _delete(self, ids: list[str]) -> int:
        return self._collection._delete(ids, self.folder.id)

    def _write[Write: (pb.NewImage, pb.ImageUpdate, pb.ImageMove)](
        self, writes: Iterable[Write], send: Callable[[list[Write]], Iterable[pb.Result]]
    ) -> Iterator[str]:
        """Yields the ids that were written, and reports the others."""
        for result in send_in_batches(writes, send):
            if result.HasField("failure"):
                self._report.failed.append(failure_of(result))
            else:
                yield result.id

    def _facts(self, id: str) -> pb.File:
        return self._file(self._files[id])

    def _file(self, file: FoundFile | Known) -> pb.File:
        return pb.File(
            folder_id=self.folder.id,
            relative_path=os.fsencode(file.relative),
            modified_ns=file.modified_ns,
            identity=file.identity,
            is_link=Path(os.fsdecode(self.folder.path), file.relative).is_symlink(),
        )


def _images_by_folder(collection: ImageCalls) -> dict[str, dict[str, Known]]:
    """Images that came from no folder are under the empty id."""
    images: dict[str, dict[str, Known]] = defaultdict(dict)
    for image in collection._list():
        file = image.file
        relative = os.fsdecode(file.relative_path)
        images[file.folder_id][image.id] = Known(
            relative, image.size, file.modified_ns, file.identity, image.sha256, image.outdated
        )
    return images
