// The one place where the non-template parts of Boost.JSON are compiled.
#include <boost/json/src.hpp>
