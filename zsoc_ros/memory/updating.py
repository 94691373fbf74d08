"""How one view changes the objects: its boxes join them, and those that it lacks may be gone."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from zsoc_ros.core.arrays import Doubles, Floats, unit
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.memory import association, presence
from zsoc_ros.memory.association import Expected
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.object_table import Models
from zsoc_ros.memory.objects import DAY_NS, SLACK_M, MapObject
from zsoc_ros.memory.sightings import SIGHTING, Crop, Detectors, sighting
from zsoc_ros.memory.views import View, Viewpoint
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.tracking.matching import assign

# For an object that has no picture to go by.
_UNKNOWN_LOOK = 0.5
# A match that costs more than this may be worth a crop.
_DOUBTFUL = 0.5


class Updater:
    """The networks run outside the file's lock, since the camera's views must not wait for them."""

    def __init__(self, file: MemoryFile, detectors: Detectors, encoder: Encoder) -> None:
        self._file, self._table = file, file.objects
        self._detectors, self._encoder = detectors, encoder
        scanner = detectors.scanner.fingerprint if detectors.scanner else ""
        self._models = Models(scanner, encoder.fingerprint)

    def scan(self, at: Viewpoint) -> None:
        erasures, view = self._file.erasures, self._file.view(at)
        if view is None:
            self._file.mark_scanned(at, None)
            return
        with suppress(ZsocError):  # A view that is stored has its objects, even past the cap.
            self._file.make_room()
        crops = self._detectors.crops(view)
        sightings = [sighting(view, it.box) for it in crops]
        while True:
            known = self._table.summaries()
            there = association.expected(known, at, self._file.jumps(), self._file.before(at))
            costs = self._costs(
                view, crops, np.concatenate([np.zeros(0, SIGHTING), *sightings]), there
            )
            with self._file.db.writing():
                if self._file.erasures != erasures:
                    return  # The boxes may show what was erased. The view waits for another scan.
                if self._table.summaries().tobytes() != known.tobytes():
                    continue  # Another process has scanned a view meanwhile.
                if self._file.mark_scanned(at, view.gist):
                    self._update(view, crops, sightings, there, costs)
                return

    def embed(self, key: int) -> None:
        """Embed an object's crops that this model has not."""
        erasures, found = self._file.erasures, self._table.get(key)
        own = self._encoder.fingerprint
        pending = (it.id for it in found.crops if it.id and it.encoder != own) if found else ()
        pictures = {it: self._table.picture(it) for it in pending}
        vectors = {crop: self._embedded(it.part, it.box) for crop, it in pictures.items() if it}
        with self._file.db.writing():
            if self._file.erasures != erasures:
                return
            if found is None:
                self._table.delete(key)
            for crop in pictures:
                if crop in vectors:
                    self._table.put_embedding(crop, own, vectors[crop])
                else:
                    self._table.delete_crop(crop)
            if found := self._table.get(key):
                self._table.put(found)

    def _costs(self, view: View, crops: list[Crop], rows: np.ndarray, there: Expected) -> Doubles:
        """Return sightings x places."""
        costs = np.full((len(crops), len(there.known)), np.inf)
        for own, crop, row in zip(costs, crops, rows, strict=True):
            shown_m = association.ranges_within(view, view.at.lens.cells_in(crop.box))
            own[:] = association.place_costs(row, shown_m, there)
        ids = there.known["id"]
        for key, (look, embedding) in self._vectors(np.unique(ids[(costs < 1).any(axis=0)])):
            is_own = ids == key
            known = there.known[is_own][0]
            # The poses' slack is wider than a small thing, so its place hardly tells it from a
            # neighbour that has come since.
            is_at_risk = known["span_m"] < SLACK_M and presence.is_from_before(known, view.at)
            for row in np.flatnonzero((costs[:, is_own] < 1).any(axis=1)):
                unlike = self._unlike(crops[row], look, embedding)
                is_doubtful = _DOUBTFUL < costs[row, is_own].min() + unlike**2 < 1
                if is_at_risk and is_doubtful and embedding.any():
                    unlike = max(unlike, self._unlike_to_clip(crops[row], embedding))
                costs[row, is_own] += unlike**2
                if is_at_risk and self._is_recoloured(key, view, crops[row].box):
                    costs[row, is_own] = np.inf
            fitting = np.flatnonzero((costs[:, is_own] < 1).any(axis=1))
            is_checked = fitting.size and embedding.any()
            if is_checked and presence.has_changed(self._file, view, there.rows(is_own)):
                # It was turned, or another thing has its place. Only CLIP can tell which.
                cosines = np.array([self._embedding(view, crops[it]) for it in fitting]) @ embedding
                costs[np.ix_(fitting[1 - cosines > association.OTHER_THING], is_own)] = np.inf
        return costs

    def _is_recoloured(self, key: int, view: View, box: Box) -> bool:
        """Both networks hardly tell a red apple from a tennis ball that is put in its place."""
        now, pictures = association.chromaticity(view, box), self._table.pictures(key)
        gaps = [np.abs(now - association.chromaticity(it.part, it.box)).sum() for it in pictures]
        return bool(gaps) and all(it > association.OTHER_COLOUR for it in gaps)

    def _vectors(self, ids: np.ndarray) -> Iterator[tuple[int, tuple[Floats, Floats]]]:
        def read(keys: list[int]) -> dict[int, tuple[Floats, Floats]]:
            batches = self._table.batches(self._models, keys)
            return {
                key: (unit(look), embedding)
                for it in (batches if keys else ())
                for key, look, embedding in zip(
                    it.known["id"].tolist(), it.looks, it.embeddings, strict=True
                )
            }

        for key, vectors in read(ids.tolist()).items():
            if any(it.any() for it in vectors):
                yield key, vectors
            else:
                self.embed(key)
                yield from read([key]).items()

    def _unlike(self, crop: Crop, look: Floats, embedding: Floats) -> float:
        """The open detector's look costs nothing. Without it, the crop is embedded at once."""
        if crop.look is not None and look.any():
            return float(1 - unit(crop.look) @ look) / association.OTHER_LOOK
        return self._unlike_to_clip(crop, embedding)

    def _unlike_to_clip(self, crop: Crop, embedding: Floats) -> float:
        if not (embedding.any() and crop.picture):
            return _UNKNOWN_LOOK
        cosine = float(self._embedding(crop.picture, crop) @ embedding)
        return (1 - cosine) / association.OTHER_EMBEDDING

    def _embedding(self, view: View, crop: Crop) -> Floats:
        if crop.embedding is None:
            crop.embedding, crop.encoder = self._embedded(view, crop.box), self._encoder.fingerprint
        return crop.embedding

    def _embedded(self, view: View, box: Box) -> Floats:
        return np.asarray(self._encoder.embed_crops([view.frame.cutout(box)])[0])

    def _update(
        self,
        view: View,
        crops: list[Crop],
        sightings: list[np.ndarray],
        there: Expected,
        costs: Doubles,
    ) -> None:
        at, ids = view.at, there.known["id"]
        for key in self._table.upgraded().intersection(ids.tolist()):
            # No box joins it, but one that would have shows where a jump has left it.
            fits = np.where(ids == key, costs.min(axis=0, initial=np.inf), np.inf)
            costs[:, ids == key] = np.inf
            if fits.min() < 1 and (found := self._table.get(key)) and found.epoch != at.epoch:
                found.move(there.corrections[fits.argmin()], at.epoch)
                self._table.put(found)
        keys = np.unique(ids[(costs < 1).any(axis=0)]).tolist()
        by_object = np.array([costs[:, ids == key].min(axis=1) for key in keys])
        matches = assign(by_object.reshape(len(keys), len(crops)).T)
        seen, clearer = [], []
        for row, (crop, own) in enumerate(zip(crops, sightings, strict=True)):
            found = self._table.get(keys[matches[row]]) if row in matches else None
            if found is None:
                if row in matches:  # Its row is damaged, and would answer beside the new one.
                    self._table.delete(keys[matches[row]])
                found = MapObject(epoch=at.epoch)
            else:
                place = np.where(ids == found.id, costs[row], np.inf).argmin()
                found.move(there.corrections[place], at.epoch)
            found.see(at, own, crop)
            self._table.put(found)
            seen.append(found.id or 0)
            clearer += [found] * (found.crops[0] is crop)
        seen += self._carry_on(view, there.rows(~np.isin(ids, seen) & there.is_carried))
        missed = ~np.isin(ids, seen) & ~there.is_carried
        presence.look_for_gone(self._file, at, there.rows(missed), view)
        presence.look_back(self._file, view, clearer)
        state = there.known["state"]
        is_long_gone = missed & ~state["present"] & (state["time_ns"] < at.time_ns - DAY_NS)
        self._table.drop_spare_crops(ids[is_long_gone].tolist())
        # Later views have had their turn if this bag is added late, or if a search waited for them.
        waiting = {it.id for it in self._file.unscanned()}
        for later in self._file.viewpoints_near(at.position, 2 * presence.RANGE_M) if seen else ():
            if later.time_ns > at.time_ns and later.id not in waiting:
                (now,) = self._table.batches(self._models, seen)
                then = association.expected(now.known, later, self._file.jumps(), [])
                presence.look_for_gone(self._file, later, then)

    def _carry_on(self, view: View, there: Expected) -> list[int]:
        """What is known to ride on the robot needs no box, as long as the depth shows it."""
        shown, carried = view.compare(there.places), []
        is_there = shown.is_known & ~shown.is_hidden & ~shown.is_missing
        for known, correction, _ in zip(*there.rows(is_there), strict=True):
            if (found := self._table.get(int(known["id"]))) and self._file.has_ridden(found):
                found.move(correction, view.at.epoch)
                found.sightings["view"][-1] = view.at.id
                self._table.put(found)
                carried.append(int(known["id"]))
        return carried
