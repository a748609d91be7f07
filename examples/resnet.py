"""Prints the likeliest class of each image, by ResNet-18: resnet.py MODEL.safetensors IMAGES.npy

The model is the file model.safetensors of timm/resnet18.a1_in1k. The images are bytes, by image, row, column and
colour.
"""

import sys
from pathlib import Path

import tenure as tn

# Of ImageNet's red, green and blue.
MEANS = (0.485, 0.456, 0.406)
DEVIATIONS = (0.229, 0.224, 0.225)


def standardize(images: tn.Tensor) -> tn.Tensor:
    means, deviations = (tn.asarray(each, dtype=tn.float32, device=images.device) for each in (MEANS, DEVIATIONS))
    return (images.astype(tn.float32) / 255 - means) / deviations


def windows(x: tn.Tensor, size: int, stride: int) -> tn.Tensor:
    """By image, row, column and channel, and then by the row and column within the window."""
    margin = (size // 2, size // 2)
    padded = tn.pad(x, ((0, 0), margin, margin, (0, 0)))
    return tn.sliding_window_view(padded, (size, size), axis=(1, 2))[:, ::stride, ::stride]


def relu(x: tn.Tensor) -> tn.Tensor:
    return tn.maximum(x, 0)


class Classifier:
    def __init__(self, path: Path, dtype: tn.DType = tn.float32, device: str | None = None) -> None:
        stored = tn.Archive(path, device=device).read()
        self.weights: dict[str, tn.Tensor] = {name: weight.astype(dtype) for name, weight in stored.items()}

    def convolve(self, name: str, x: tn.Tensor, stride: int = 1) -> tn.Tensor:
        filters = self.weights[f"{name}.weight"]
        return tn.einsum("nhwcij,ocij->nhwo", windows(x, filters.shape[-1], stride), filters)

    def normalize(self, name: str, x: tn.Tensor) -> tn.Tensor:
        scale = self.weights[f"{name}.weight"] / tn.sqrt(self.weights[f"{name}.running_var"] + 1e-5)
        return (x - self.weights[f"{name}.running_mean"]) * scale + self.weights[f"{name}.bias"]

    def block(self, name: str, x: tn.Tensor, stride: int) -> tn.Tensor:
        y = relu(self.normalize(f"{name}.bn1", self.convolve(f"{name}.conv1", x, stride)))
        y = self.normalize(f"{name}.bn2", self.convolve(f"{name}.conv2", y))
        if stride > 1:
            x = self.normalize(f"{name}.downsample.1", self.convolve(f"{name}.downsample.0", x, stride))
        return relu(x + y)

    def classify(self, images: tn.Tensor) -> tn.Tensor:
        """The logits of standardized images, which have the weights' dtype."""
        x = relu(self.normalize("bn1", self.convolve("conv1", images, 2)))
        # Nothing is negative here, so the padding of zeros changes no maximum.
        x = windows(x, 3, 2).max(axis=(4, 5))
        for layer in range(1, 5):
            x = self.block(f"layer{layer}.0", x, 1 if layer == 1 else 2)
            x = self.block(f"layer{layer}.1", x, 1)
        return x.mean(axis=(1, 2)) @ self.weights["fc.weight"].T + self.weights["fc.bias"]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    logits = Classifier(Path(sys.argv[1])).classify(standardize(tn.asarray(tn.load(sys.argv[2]))))
    print(*tn.argmax(logits, axis=1).tolist())
