// The pieces that every chart is made of.
#pragma once

#include <string>
#include <string_view>

namespace nsctl::bench {

std::string SvgText(double x, int y, const std::string& text, std::string_view attributes = "");

// Blue for a contender that runs nsctl, and grey for a rival.
const char* ContenderColour(const std::string& contender);

std::string SvgDocument(int width, int height, const std::string& body);

}  // namespace nsctl::bench
