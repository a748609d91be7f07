
#include "frontend/functions/row.hpp"
#include "tenure/indexing.hpp"

namespace tenure::functions {

Entries picking_entries() {
  return {
      row("argwhere", argwhere, "x|a", "The indices of the elements that are not zero, as the rows of a matrix."),
      row("flatnonzero", flatnonzero, "x|a", "The row-major positions of the elements that are not zero."),
      row("compress", compress, "condition, a, axis=None",
          "The slices along an axis for which a vector is true. By default a is flattened."),
      row("extract", extract, "condition, arr", "The elements for which the condition is true, with both flattened."),
      row("choose", choose, "x|a, /, choices, *, mode='raise'",
          "For each element of x, the element of the choice with that number. mode is 'raise', 'wrap' or 'clip'."),
      array_row("select", select, "condlist, choicelist, default=0",
                "For each element, that of the first choice whose condition holds."),
      row("unravel_index", unravel_index, "indices, shape", "The coordinates of row-major positions in a shape."),
      row("ravel_multi_index", ravel_multi_index, "multi_index, dims, mode='raise'",
          "The row-major positions of coordinates in a shape."),
      in_place_row("put", put, "x|a, /, ind|indices, v|values, mode='raise'",
                   "Writes v, repeated as needed, at row-major positions."),
      in_place_row("put_along_axis", put_along_axis, "arr, indices, values, axis",
                   "Writes where take_along_axis reads."),
      in_place_row("putmask", putmask, "x|a, /, mask, values",
                   "Where the mask is true, writes the element that resize(values, x.shape) has there."),
      in_place_row("place", place, "arr, mask, vals",
                   "Where the mask is true, writes the next of vals, repeated as needed."),
      in_place_row("copyto", copyto, "dst, src, *, where=None",
                   "Writes src, broadcast and converted, everywhere or where a mask is true."),
  };
}

}  // namespace tenure::functions
