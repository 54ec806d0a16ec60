#include "nsctl/metrics.h"

int main() {
  return nsctl::Metrics::Create({})->Scrape().find("nsctl_ready 0") == std::string::npos ? 1 : 0;
}
