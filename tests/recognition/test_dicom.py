import io
import logging
import random
import sys
import traceback

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, dcmread, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

from retinagate.errors import UnusableImage
from retinagate.recognition.picture.images import decode_image
from tests.support import eyes

PATIENT = "Quixote"


@pytest.fixture(scope="module")
def eye():
    return cv2.resize(eyes.capture(0), (300, 240), interpolation=cv2.INTER_AREA)


def dicom(pixels, colours="RGB", bits=8, syntax=uid.ExplicitVRLittleEndian, frame=None, **fields):
    photograph = Dataset()
    photograph.file_meta = FileMetaDataset()
    photograph.SOPClassUID, photograph.Modality = uid.OphthalmicPhotography8BitImageStorage, "OP"
    photograph.PatientName = photograph.PatientID = photograph.ImageComments = PATIENT
    photograph.SpecificCharacterSet = "ISO_IR 100"
    photograph.set_pixel_data(pixels, colours, bits)
    photograph.file_meta.TransferSyntaxUID = syntax
    if frame:
        photograph.PixelData = encapsulate([frame])
    photograph.update(fields)
    photograph.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def test_uncompressed_photographs_give_their_very_pixels(eye):
    grey = eye[..., 1].astype(np.uint16) * 16
    for file, pixels in [
        (dicom(eye), eye),
        (dicom(eye, syntax=uid.ImplicitVRLittleEndian), eye),
        (dicom(eye, PlanarConfiguration=1, PixelData=eye.transpose(2, 0, 1).tobytes()), eye),
        (dicom(np.stack([eye, eye // 2])), eye),
        (dicom(grey, "MONOCHROME2", 12), grey),
        (dicom(4095 - grey, "MONOCHROME1", 12), grey),
    ]:
        assert np.array_equal(decode_image(file), pixels)


def test_compressed_photographs_come_out_in_rgb(eye):
    Image.fromarray(eye).save(jpeg2000 := io.BytesIO(), "JPEG2000", no_jp2=True)
    rle = dcmread(io.BytesIO(dicom(eye)))
    rle.compress(uid.RLELossless)
    rle.save_as(packed := io.BytesIO())
    for file in (
        packed.getvalue(),
        dicom(
            eye, syntax=uid.JPEGBaseline8Bit, frame=eyes.jpeg(eye), PhotometricInterpretation="YBR_FULL_422"
        ),
        dicom(eye, syntax=uid.JPEG2000Lossless, frame=jpeg2000.getvalue()),
    ):
        assert cv2.PSNR(decode_image(file), eye) > 32


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"Rows": 60000, "Columns": 60000}, "50 megapixels"),
        ({"Rows": 900}, "damaged"),
        ({"syntax": uid.DeflatedExplicitVRLittleEndian}, "deflated"),
        ({"syntax": uid.JPEGLosslessSV1, "frame": b"\xff\xd8"}, "JPEG Lossless"),
        ({"PhotometricInterpretation": "PALETTE COLOR"}, "palette"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(eye, options, cause):
    with pytest.raises(UnusableImage, match=cause):
        decode_image(dicom(eye, **options))


def test_without_the_extra_the_message_names_it(eye, monkeypatch):
    file = dicom(eye)
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(UnusableImage, match="extra `dicom`"):
        decode_image(file)


def test_no_damage_brings_the_patient_into_an_error_a_warning_or_the_log(eye, caplog, recwarn, capfd):
    whole, chance, said = dicom(eye), random.Random(0), []
    header, name = len(whole) - eye.size, PATIENT.encode()
    # pydicom quotes a character set or a colour model that it does not know.
    files = [whole.replace(b"ISO_IR 100", name.ljust(10)), whole.replace(b"\4\0RGB ", b"\10\0" + name + b" ")]
    for _ in range(300):
        at = chance.randrange(132, header)
        patch = chance.choice([name, chance.randbytes(1), chance.randbytes(4)])
        files += [whole[:at] + patch + whole[at + len(patch) :], whole[:at]]
    caplog.set_level(logging.DEBUG)
    caplog.clear()
    for file in files:
        try:
            decode_image(file)
        except UnusableImage as error:
            said += traceback.format_exception(error)
    said += [caplog.text, *capfd.readouterr(), *(str(each.message) for each in recwarn)]
    assert len(said) > 300 and PATIENT.lower() not in "".join(said).lower()


def test_a_clinics_files_enrol_and_open_and_leave_no_trace_of_the_patient(box, tmp_path):
    files = [tmp_path / name for name in ("IM0001", "IM0002", "visit.DCM")]
    for file in files:
        file.write_bytes(dicom(eyes.capture(0)))
    box.start().run("enroll", "Ada", *files[:2], "--consent")
    assert box.answer(files[2]) == "match"
    assert PATIENT not in box.daemon_log() + str(box.records()) + box.run("users", "show", "Ada").stdout
