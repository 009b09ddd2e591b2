"""A CSR matrix whose product with a dense matrix is fast in both directions of autograd."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from gcn_lightning.sparse import large

HOST = torch.device("cpu")


def as_tensor(array: np.ndarray, device: torch.device) -> Tensor:
    """Without a copy on the host, even of a mapped file. Nothing writes to a graph's arrays."""
    if array.flags.writeable:
        return torch.from_numpy(array).to(device)
    with warnings.catch_warnings(action="ignore"):
        return torch.from_numpy(array).to(device)


def as_index(array: np.ndarray, device: torch.device) -> Tensor:
    """Indices are 32 bits wide, which halves their memory traffic."""
    return as_tensor(np.ascontiguousarray(array, dtype=np.int32), device)


class Pattern:
    """Where a matrix has entries. It outlives the values, which dropout redraws each epoch."""

    def __init__(self, indptr: Tensor, indices: Tensor, width: int) -> None:
        self.indptr = indptr  # [rows + 1]
        self.indices = indices  # [entries], the column of each
        self.shape = (len(indptr) - 1, width)

    @classmethod
    def of(cls, matrix: sp.csr_array, device: torch.device) -> "Pattern":
        indptr, indices = as_index(matrix.indptr, device), as_index(matrix.indices, device)
        return cls(indptr, indices, matrix.shape[1])

    @cached_property
    def rows(self) -> Tensor:
        """[entries], the row of each."""
        return torch.repeat_interleave(self.indptr.diff())

    @cached_property
    def transposed(self) -> tuple["Pattern", Tensor]:
        """The transpose's pattern, and for each of its entries the position here."""
        positions = np.arange(len(self.indices), dtype=np.int32)
        arrays = (positions, self.indices.cpu().numpy(), self.indptr.cpu().numpy())
        flipped = sp.csr_array(arrays, shape=self.shape).T.tocsr()
        device = self.indices.device
        return Pattern.of(flipped, device), as_index(flipped.data, device)

    def corner(self, height: int, width: int) -> "Pattern":
        """The first rows, all of whose entries must lie in the first `width` columns."""
        if (height, width) == self.shape:
            return self
        return Pattern(self.indptr[: height + 1], self.indices[: int(self.indptr[height])], width)


class SparseMatrix:
    """Holds node features and adjacencies alike."""

    def __init__(self, pattern: Pattern, values: Tensor, lasting: bool = False) -> None:
        self.lasting = lasting  # whether it serves many epochs
        self.pattern = pattern
        self.values = values  # [entries]
        self.shape = pattern.shape
        self._remembered: tuple[Tensor, Tensor] | None = None

    @classmethod
    def of(cls, matrix: sp.csr_array, device: torch.device) -> "SparseMatrix":
        return cls(Pattern.of(matrix, device), as_tensor(matrix.data, device))

    def to(self, device: torch.device) -> "SparseMatrix":
        if device == self.values.device:
            return self
        indptr, indices = self.pattern.indptr.to(device), self.pattern.indices.to(device)
        return SparseMatrix(Pattern(indptr, indices, self.shape[1]), self.values.to(device))

    @cached_property
    def T(self) -> "SparseMatrix":
        pattern, positions = self.pattern.transposed
        return SparseMatrix(pattern, self.values.index_select(0, positions))

    def __matmul__(self, dense: Tensor) -> Tensor:
        if self.values.requires_grad:  # only explanations ask, and they can afford torch's way
            return _csr_product(self.pattern.indptr, self.pattern.indices, self.values, dense)
        if dense.requires_grad and torch.is_grad_enabled():
            return _Product.apply(self, dense)
        return self._multiply(dense)

    def times_constant(self, dense: Tensor) -> Tensor:
        """`self @ dense`, computed once for as long as the same tensor keeps coming.

        Dropout makes a new tensor and DropEdge a new matrix, so neither meets a stale result.
        """
        if self._remembered is None or self._remembered[0] is not dense:
            self._remembered = (dense, self._multiply(dense))
        return self._remembered[1]

    @cached_property
    def dense(self) -> Tensor:
        dense = self.values.new_zeros(self.shape)
        dense[self.pattern.rows, self.pattern.indices] = self.values
        return dense

    def blocks(self, dense: Tensor) -> Iterator[tuple[slice, Tensor]]:
        """`self @ dense` in pieces: some rows, and the product for them."""
        dense, step = dense.detach().contiguous(), max(1, large.BLOCK // dense.shape[1])
        for start in range(0, self.shape[0], step):
            indptr = self.pattern.indptr[start : start + step + 1]
            part = slice(int(indptr[0]), int(indptr[-1]))
            indices, values = self.pattern.indices[part], self.values[part]
            yield (
                slice(start, start + step),
                _csr_product(indptr - part.start, indices, values, dense),
            )

    def _multiply(self, dense: Tensor) -> Tensor:
        if not large.is_large(self.shape[0], dense.shape[1], dense):
            pattern, dense = self.pattern, dense.detach().contiguous()
            return _csr_product(pattern.indptr, pattern.indices, self.values, dense)
        out = large.large_empty(self.shape[0], dense.shape[1], dense)
        for rows, block in self.blocks(dense):
            out[rows] = block
        return out


def _csr_product(indptr: Tensor, indices: Tensor, values: Tensor, dense: Tensor) -> Tensor:
    """A weighted bag of rows is a CSR product, and its kernel beats torch.sparse's."""
    weights = values.to(dense.dtype)
    return F.embedding_bag(
        indices, dense, indptr, mode="sum", per_sample_weights=weights, include_last_offset=True
    )


class _Product(torch.autograd.Function):
    """embedding_bag's own gradient sorts the indices on every call; a stored transpose does not."""

    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        return matrix._multiply(dense)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, ctx.matrix.T @ grad
