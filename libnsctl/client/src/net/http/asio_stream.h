// Stream on Asio's sockets.
#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <memory>

#include "net/http/stream.h"

namespace nsctl::http {

std::shared_ptr<Stream> MakeAsioStream(const boost::asio::any_io_executor& strand);

}  // namespace nsctl::http
