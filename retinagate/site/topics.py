"""A site's topics. Only the station may write under station/, and each door only under its own name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topics:
    site: str

    def station(self, name: str) -> str:
        return f"retinagate-site/{self.site}/station/{name}"

    def door(self, device_id: str, name: str) -> str:
        return f"retinagate-site/{self.site}/doors/{device_id}/{name}"

    @property
    def roster(self) -> str:
        return self.station("list")

    def person(self, label: str) -> str:
        return self.station(f"people/{label}")

    def answer(self, device_id: str) -> str:
        return self.station(f"answers/{device_id}")
