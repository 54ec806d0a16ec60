// nsctl::Connect for a host's executor: the same code as the library's own, compiled once more for
// Boost under its usual name. Asio is header-only here, so a host's definitions replace these.
#include <boost/system/error_code.hpp>

// Errors are compared by their category's address. Inlined, it would be another than that of a
// host that compiles Asio separately.
namespace boost::asio::error {
[[gnu::noinline]] const system::error_category& get_misc_category();
}

#define NSCTL_BOOST_COPY host_boost
#include "net/http/asio_stream.cc"
#include "net/http/connect.cc"
#include "net/http/connect_race.cc"
