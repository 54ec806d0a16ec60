// The objects that a list or watch asks for: its namespace, labels and fields.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/api_request.h"
#include "types/catalog.h"

namespace nsctl::fake {

class Selector {
 public:
  // Throws a 400 for a malformed selector or an unsupported field.
  Selector(const Type& type, const ApiRequest& request);

  bool Matches(const Object& object) const;
  bool has_terms() const { return !labels_.empty() || !fields_.empty(); }

  // Visits, as Collection::Scan does, little more than the matches from key `from` on.
  void Scan(const Collection& collection, const std::string& from, std::uint64_t revision,
            const std::function<bool(const ObjectPtr&)>& visit) const;

 private:
  struct Term {
    bool Accepts(const std::string* value) const;

    std::string key;
    // Sorted. Any of them; none means that the key only has to exist.
    std::vector<std::string> values;
    bool negated = false;
  };

  static std::vector<Term> ParseTerms(const std::string& text);
  static Term ParseTerm(const std::string& text);

  std::string ns_;
  std::vector<Term> labels_;
  std::vector<Term> fields_;
  // The narrowest range that holds every match.
  Collection::Range range_;
  // The only names that can match, sorted, if the label of a namespace's name lists them.
  std::vector<std::string> names_;
};

}  // namespace nsctl::fake
