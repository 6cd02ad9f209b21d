from concurrent.futures import ThreadPoolExecutor

import pytest

import retinagate
from benchmarks.galleries import synthetic_templates
from retinagate.evaluation.simulation import move
from retinagate.recognition.gallery import index_codes
from retinagate.recognition.model import shipped_model
from retinagate.recognition.search.index import Index, Search, encode
from tests.support import eyes


@pytest.fixture(scope="module")
def probes():
    return [retinagate.extract(eyes.capture(eye, seed=70 + eye)) for eye in range(8)]


def names(gallery, probes):
    return [hit and hit.id for hit in map(gallery.identify, probes)]


def test_it_works_from_the_first_template_on(templates, probes):
    gallery = retinagate.Gallery()
    for count in range(7):
        assert names(gallery, probes) == [*range(count), *[None] * (8 - count)]
        gallery.add(count, templates[count])


@pytest.mark.parametrize("degrees", [-20, 20])
def test_a_tilted_head_is_found(templates, degrees):
    gallery = retinagate.Gallery()
    for number, template in enumerate([templates[0], *synthetic_templates(templates[:1], 60)]):
        gallery.add(number, template)
    assert gallery.identify(retinagate.extract(move(eyes.capture(0, seed=0), degrees))).id == 0


def test_an_id_has_several_templates_and_loses_them_together(templates, probes):
    gallery = retinagate.Gallery()
    for eye, template in enumerate(templates):
        gallery.add("ab"[eye % 2], template)
    assert names(gallery, probes) == list("abababab")
    assert gallery.verify("a", probes[2]).id == "a"
    assert gallery.verify("b", probes[2]) is gallery.verify("nobody", probes[2]) is None
    gallery.remove("a")
    gallery.remove("nobody")
    assert ("a" in gallery, "b" in gallery) == (False, True)
    assert (len(gallery), names(gallery, probes)) == (4, [None, "b"] * 4)


def test_the_threshold_follows_the_whole_gallery_and_the_frames(templates, probes):
    gallery = retinagate.Gallery()
    gallery.add("a", templates[0])
    frames = int(10 ** (gallery.identify(probes[0]).score - 4) / 20)  # leaves room for 20 templates
    for count, found in (10, True), (30, False):
        while len(gallery) < count:
            gallery.add("b", templates[1])
        assert bool(gallery.identify(probes[0], frames=frames)) is found


def test_stored_templates_load_on_demand_and_a_damaged_one_is_passed_over(templates, probes):
    gallery, loaded = retinagate.Gallery(), []
    for eye, template in enumerate(templates):
        gallery.add_stored(
            eye, index_codes(template), lambda eye=eye: loaded.append(eye) or (eye != 3 and templates[eye])
        )
    assert gallery.identify(probes[5]).id == 5
    assert loaded == [5]
    assert gallery.identify(probes[3]) is None


@pytest.mark.parametrize(
    "spoil",
    [lambda codes: b"x" + codes[1:], lambda codes: codes[:8] + b"\xff" * 20, lambda codes: codes[:-1]],
)
def test_codes_of_another_quantiser_or_damaged_are_made_anew(spoil, templates, probes):
    gallery = retinagate.Gallery()
    for eye, template in enumerate(templates):
        gallery.add_stored(eye, spoil(index_codes(template)), lambda template=template: template)
    assert names(gallery, probes) == list(range(8))


def test_removal_takes_the_codes_out_of_the_index(templates):
    quantiser = shipped_model().quantiser
    index = Index(quantiser)
    for number in range(4):
        index.add(number, encode(templates[0].keypoints, quantiser))
    index.remove(0)
    index.remove(2)
    assert sorted(number for number, _ in index.shortlist(templates[0].keypoints, Search(10, 12, 80))) == [
        1,
        3,
    ]
    index.remove(1)
    index.remove(3)
    assert index.shortlist(templates[0].keypoints, Search(10, 12, 80)) == []


def test_searches_go_on_while_people_come_and_go(templates, probes):
    gallery = retinagate.Gallery()
    gallery.add("stays", templates[0])

    def churn():
        for number, template in enumerate(synthetic_templates(templates[2:], 150)):
            gallery.add(number, template)
            gallery.remove(number - 50)

    with ThreadPoolExecutor(1) as pool:
        churning = pool.submit(churn)
        while not churning.done():
            assert gallery.identify(probes[0]).id == "stays"
        churning.result()
    assert len(gallery) == 51
