import felice
from felice.vision.scene_teaching import teach_from_scene


def test_a_model_taught_by_the_scene_fixates_its_objects():
    with felice.connect("inprocess", objects=2) as scene:
        model = teach_from_scene(scene, seed=0)

        for seed in range(5):
            scene.reset(seed)
            for name, (left, top, width, height) in scene.truth().items():
                x, y = model.detect(scene.see(), [name]).centres[0]
                assert left < x < left + width
                assert top < y < top + height
