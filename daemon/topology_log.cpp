#include "daemon/topology_log.hpp"

#include <boost/crc.hpp>

#include "shm/mapping.hpp"

namespace warren::daemon {

namespace {

using detail::length_bytes;

std::uint32_t checksum(std::string_view frame) {
  boost::crc_32_type crc;
  crc.process_bytes(frame.data(), frame.size());
  return crc.checksum();
}

std::string entry_bytes(const detail::Request& entry) {
  const std::string frame = detail::encode(entry);
  return std::string(shm::object_bytes(checksum(frame))) + frame;
}

}  // namespace

void TopologyLog::Draft::add(const detail::Request& entry) {
  bytes += entry_bytes(entry);
  ++entries;
}

void TopologyLog::read(const std::function<void(const detail::Request&)>& visit) const {
  if (!std::filesystem::exists(directory_.topology())) {
    return;
  }
  const shm::Mapping file(directory_.topology(), shm::Mapping::Access::read);
  reinterpret_cast<const shm::Stamp*>(file.data())->check(directory_.topology());
  std::string_view rest(reinterpret_cast<const char*>(file.data()), file.size());
  for (rest.remove_prefix(sizeof(shm::Stamp)); rest.size() >= 2 * length_bytes;) {
    const std::string_view frame =
        rest.substr(length_bytes, length_bytes + detail::decode_length(rest.data() + length_bytes));
    if (checksum(frame) != detail::decode_length(rest.data())) {
      break;
    }
    visit(detail::decode_request(frame.substr(length_bytes)));
    rest.remove_prefix(length_bytes + frame.size());
  }
}

void TopologyLog::rewrite(const Draft& draft) {
  shm::NewFile file(directory_, directory_.topology(), shm::NewFile::Writers::daemon);
  file.write(draft.bytes);
  file_ = file.publish();
  end_ = draft.bytes.size();
  entries_ = draft.entries;
}

void TopologyLog::append(const detail::Request& entry) {
  // What a failed write leaves is overwritten by the next.
  const std::string bytes = entry_bytes(entry);
  shm::write_at(file_, bytes, end_, directory_.topology());
  end_ += bytes.size();
  ++entries_;
}

}  // namespace warren::daemon
