#include "backends/cuda/ptx_matrix.hpp"

#include <span>

#include "compiler/ir/matrix.hpp"

namespace tenure::cuda {
namespace {

using ir::Op;
using Registers = std::vector<std::string>;

constexpr int piece_bytes = 16;

class MatrixEmitter {
 public:
  MatrixEmitter(PtxBody& body, PtxMemory& memory, const ir::Instruction& instruction)
      : body_(body),
        memory_(memory),
        instruction_(instruction),
        attribute_(ir::MatrixAttribute::of(instruction.attribute)) {}

  Registers run() {
    switch (instruction_.op) {
      case Op::LoadFragment: return load_fragment();
      case Op::MultiplyFragments: return multiply_fragments();
      case Op::StartProduct: return start_product();
      case Op::FinishProduct:
        body_.add("wgmma.wait_group.sync.aligned 0");
        return body_.lanes(instruction_.operands[0]);
      case Op::StartCopy: start_copy(); return {};
      case Op::CommitCopies: body_.add("cp.async.commit_group"); return {};
      default: body_.add("cp.async.wait_group {}", attribute_.count); return {};
    }
  }

 private:
  static std::string braced(std::span<const std::string> registers) { return formatted("{{{}}}", joined(registers)); }
  std::string_view factor_type() const {
    return attribute_.factor == float16 ? "f16" : attribute_.factor == bfloat16 ? "bf16" : "s8";
  }

  Registers in_registers(ir::ValueId id) {
    Registers lanes = body_.lanes(id);
    for (std::string& lane : lanes) lane = body_.in_register(body_.kernel()[id].type.dtype, lane);
    return lanes;
  }

  Registers new_result() {
    Registers result;
    while (std::ssize(result) < instruction_.type.lanes) result.push_back(body_.new_register(instruction_.type.dtype));
    return result;
  }

  /// `ldmatrix` reads four squares of 8 runs of 16 bytes. Items 8q to 8q + 7 give the addresses of square q's runs, and
  /// that square becomes word q of the fragment.
  Registers load_fragment() {
    const auto word = [&](std::string_view opcode, const auto&... operands) {
      return body_.compute(uint32, opcode, operands...);
    };
    const bool is_transposed = attribute_.transposed != 0;
    const std::string item = word("mov.u32", "%tid.x");
    // Which bit of the square's number selects the later runs; the other one selects the later 16 bytes.
    const int run_bit = attribute_.is_right == is_transposed ? 3 : 4;
    const std::string run = word("mad.lo.u32", word("bfe.u32", item, run_bit, 1), 8, word("and.b32", item, 7));
    const std::string piece = word("mad.lo.u32", run, attribute_.count, word("bfe.u32", item, 7 - run_bit, 1));
    const PtxMemory::Address corner = memory_.address_of(attribute_.memory, instruction_.operands[0]);
    Registers fragment = new_result();
    body_.add("ldmatrix.sync.aligned.m8n8.x4{}.shared.b16 {}, [{}+{}]", is_transposed ? ".trans" : "", braced(fragment),
              word("mad.lo.u32", piece, piece_bytes, corner.base), corner.offset_bytes);
    return fragment;
  }

  /// One instruction takes 8 columns.
  Registers multiply_fragments() {
    const auto [left, right, sums] = instruction_.operands;
    const std::string shape = attribute_.factor == int8 ? "m16n8k32.row.col.s32.s8.s8.s32"
                              : attribute_.factor == float64
                                  ? "m16n8k4.row.col.f64.f64.f64.f64"
                                  : formatted("m16n8k16.row.col.f32.{0}.{0}.f32", factor_type());
    const Registers a = in_registers(left);
    const Registers b = in_registers(right);
    const Registers before = in_registers(sums);
    Registers after = new_result();
    for (std::size_t half = 0; half < 2; ++half) {
      body_.add("mma.sync.aligned.{} {}, {}, {}, {}", shape, braced(std::span(after).subspan(4 * half, 4)), braced(a),
                braced(std::span(b).subspan(half * b.size() / 2, b.size() / 2)),
                braced(std::span(before).subspan(4 * half, 4)));
    }
    return after;
  }

  /// A matrix descriptor has, in units of 16 bytes: the address from bit 0, the distance between blocks from bit 16,
  /// and that between sets of 8 runs from bit 32. Bit 62 says that runs of 128 bytes are swizzled.
  std::string descriptor(const PtxMemory::Address& block, int step, bool is_transposed) {
    constexpr int run_bytes = 2 * ir::product_side;
    constexpr unsigned block_distance = run_bytes * ir::product_side / piece_bytes;
    constexpr unsigned high_word = 1U << 30 | 8 * run_bytes / piece_bytes;
    const std::int64_t offset_bytes = block.offset_bytes + std::int64_t{step} * (is_transposed ? run_bytes : 2);
    const std::string address =
        body_.compute(uint32, "bfe.u32", body_.compute(uint32, "add.u32", block.base, offset_bytes), 4, 14);
    return body_.join(body_.compute(uint32, "or.b32", address, block_distance << 16),
                      body_.copy(uint32, std::to_string(high_word)));
  }

  Registers start_product() {
    const auto [left, right, before] = instruction_.operands;
    const int transposes_left = attribute_.transposed & 1;
    const int transposes_right = attribute_.transposed >> 1;
    const bool is_in_registers = body_.lanes(left).size() > 1;
    const Registers fragments = is_in_registers ? in_registers(left) : Registers();
    const PtxMemory::Address a = is_in_registers ? PtxMemory::Address() : memory_.address_of(attribute_.memory, left);
    const PtxMemory::Address b = memory_.address_of(attribute_.memory, right);
    Registers sums;
    for (const std::string& lane : body_.lanes(before)) sums.push_back(body_.copy(float32, lane));
    body_.add("wgmma.fence.sync.aligned");
    for (int step = 0; step < ir::product_side; step += ir::fragment_side) {
      const std::string first = is_in_registers
                                    ? braced(std::span(fragments).subspan(static_cast<std::size_t>(step / 4), 4))
                                    : descriptor(a, step, transposes_left != 0);
      const std::string second = descriptor(b, step, transposes_right != 0);
      body_.add("wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {2}, {3}, {4}, 1, 1, 1, {5}{6}", 2 * sums.size(),
                factor_type(), braced(sums), first, second, is_in_registers ? "" : formatted("{}, ", transposes_left),
                transposes_right);
    }
    body_.add("wgmma.commit_group.sync.aligned");
    return sums;
  }

  void start_copy() {
    const PtxMemory::Address to = memory_.address_of(attribute_.memory, instruction_.operands[0]);
    const PtxMemory::Address from = memory_.address_of(attribute_.source, instruction_.operands[1]);
    const std::string read_bytes = body_.compute(uint32, "selp.u32", piece_bytes, 0, body_[instruction_.operands[2]]);
    body_.add("cp.async.cg.shared.global [{}+{}], [{}+{}], {}, {}", to.base, to.offset_bytes, from.base,
              from.offset_bytes, piece_bytes, read_bytes);
  }

  PtxBody& body_;
  PtxMemory& memory_;
  const ir::Instruction& instruction_;
  ir::MatrixAttribute attribute_;
};

}  // namespace

std::vector<std::string> emit_matrix_op(PtxBody& body, PtxMemory& memory, const ir::Instruction& instruction) {
  return MatrixEmitter(body, memory, instruction).run();
}

}  // namespace tenure::cuda
