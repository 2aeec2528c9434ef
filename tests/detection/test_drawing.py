import numpy as np

import felice


def test_a_box_surrounds_its_object_on_an_enlarged_copy():
    image = np.zeros((20, 30, 3), np.uint8)
    found = felice.Detections.ranked([[5, 10, 4, 3]], [0], [1])
    expected = np.zeros((40, 60), bool)
    expected[19:27, 9:19] = True
    expected[20:26, 10:18] = False

    plain = felice.draw_detections(image, found, ["car"], scale=2, captions=False)
    captioned = felice.draw_detections(image, found, ["car"], scale=2)

    assert np.array_equal(plain.any(axis=2), expected)
    assert captioned[:19].any()
    assert not image.any()
