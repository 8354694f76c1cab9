#pragma once

#include <Zydis/Zydis.h>
#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <vector>

namespace warren::test {

/// What an x86-64 instruction of a traced thread does to memory.
class Instruction {
 public:
  struct Access {
    ZydisDecodedOperandMem operand;
    bool writes;

    std::uint64_t address(const user_regs_struct& registers) const;
  };

  Instruction(pid_t thread, std::uint64_t address);

  std::uint64_t length() const { return decoded_.length; }
  bool is_system_call() const { return decoded_.mnemonic == ZYDIS_MNEMONIC_SYSCALL; }
  /// Whether it is a string instruction, which a single step advances by only one element.
  bool repeats() const { return (decoded_.attributes & ZYDIS_ATTRIB_HAS_REP) != 0; }
  const std::vector<Access>& accesses() const { return accesses_; }

 private:
  ZydisDecodedInstruction decoded_{};
  std::vector<Access> accesses_;
};

}  // namespace warren::test
