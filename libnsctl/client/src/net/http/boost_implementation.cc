// The one place where the non-template parts of Asio and Beast are compiled.

// These have C linkage, so the namespace does not keep them from a host's. Later releases of Asio
// have the shorter names.
#define boost_asio_detail_posix_thread_function nsctl_thread_function
#define boost_asio_signal_handler nsctl_signal_handler
#define asio_detail_posix_thread_function nsctl_thread_function
#define asio_signal_handler nsctl_signal_handler

#include <boost/asio/impl/src.hpp>
#include <boost/asio/ssl/impl/src.hpp>
#include <boost/beast/src.hpp>
