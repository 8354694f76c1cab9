#include "crash/instruction.hpp"

#include <sys/ptrace.h>

#include <array>
#include <stdexcept>

namespace warren::test {
namespace {

// Any other register reads as 0: an address relative to RIP or FS is never in shared memory.
std::uint64_t value_of(ZydisRegister name, const user_regs_struct& r) {
  const std::array values{r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi,
                          r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
  const bool general = name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15;
  return general ? values.at(name - ZYDIS_REGISTER_RAX) : 0;
}

}  // namespace

std::uint64_t Instruction::Access::address(const user_regs_struct& registers) const {
  return value_of(operand.base, registers) + value_of(operand.index, registers) * operand.scale +
         static_cast<std::uint64_t>(operand.disp.value);
}

Instruction::Instruction(pid_t thread, std::uint64_t address) {
  const std::array code{::ptrace(PTRACE_PEEKTEXT, thread, address, nullptr),
                        ::ptrace(PTRACE_PEEKTEXT, thread, address + sizeof(long), nullptr)};
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
  if (ZYAN_FAILED(
          ZydisDecoderDecodeFull(&decoder, code.data(), sizeof code, &decoded_, operands.data()))) {
    throw std::runtime_error("the traced thread has come to an instruction that is not known");
  }
  if (decoded_.mnemonic == ZYDIS_MNEMONIC_NOP ||
      decoded_.meta.category == ZYDIS_CATEGORY_PREFETCH) {
    return;
  }
  for (const auto& operand : operands) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type == ZYDIS_MEMOP_TYPE_MEM) {
      accesses_.push_back({operand.mem, (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0});
    }
  }
}

}  // namespace warren::test
