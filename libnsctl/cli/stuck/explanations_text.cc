#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "../output.h"
#include "../terminal.h"
#include "base/abbreviate.h"
#include "explanations.h"
#include "nsctl/explain.h"
#include "nsctl/text.h"
#include "pasteable.h"
#include "report.h"
#include "ties_text.h"

namespace nsctl::cli {
namespace {

// The width of the summary where there is no terminal. The detail is then not wrapped at all.
constexpr std::size_t kSummaryWidth = 80;
constexpr std::size_t kUnwrapped = std::size_t{1} << 30;
// Past this many, a list of names ends in a count.
constexpr std::size_t kMostNamespacesShown = 3;
constexpr std::size_t kLongestQuote = 140;
constexpr std::size_t kMostTypesShown = 3;

class Page {
 public:
  Page(std::size_t width_without_terminal, const Invocation& invocation)
      : width_(TerminalWidth(stdout).value_or(width_without_terminal)), invocation_(invocation) {}

  // Later lines are indented as far as `lead` is long.
  void Paragraph(std::string lead, const std::string& text, Style style = Style::kPlain) const {
    for (const std::string& line : WrapText(text::Printable(text), width_ - lead.size())) {
      PrintLine(lead + line, style);
      lead.assign(lead.size(), ' ');
    }
  }

  void Command(const std::string& lead, const SuggestedCommand& command) const {
    for (const std::string& line : PasteableLines(command, invocation_, lead, width_)) {
      PrintLine(line, Style::kCommand);
    }
  }

 private:
  std::size_t width_;
  const Invocation& invocation_;
};

// Without the `kubernetes` finalizer unless that is the news, and with the types that the user
// may not list as one.
std::vector<Blocker> WorthShowing(std::vector<Blocker> blockers) {
  std::erase_if(blockers, [](const Blocker& blocker) {
    return blocker.kind == BlockerKind::kSpecFinalizer && blocker.cause.empty();
  });
  std::vector<std::string> hidden;
  for (const Blocker& blocker : blockers) {
    if (blocker.cause == kMayNotList) hidden.push_back(blocker.type);
  }
  if (hidden.size() > 1) {
    // They come last.
    blockers.resize(blockers.size() - hidden.size() + 1);
    blockers.back().message = fmt::format("you may not list {}, so any of those may remain",
                                          FirstFew(hidden, kMostTypesShown));
  }
  return blockers;
}

std::string Headline(const Explanation& explanation) {
  std::string state = "is terminating";
  if (explanation.state == Explanation::State::kAbsent) state = "does not exist";
  if (explanation.state == Explanation::State::kActive) state = "is not being deleted";
  if (explanation.receipt) {
    state += fmt::format(". The one deleted at {} {}",
                         text::FormatTimestamp(explanation.deleted_at.value_or(WallTime())),
                         Describe(*explanation.receipt));
  } else if (explanation.deleted_at) {
    state = "has been terminating since " + text::FormatTimestamp(*explanation.deleted_at);
  }
  return fmt::format("namespace {} {}", explanation.name, state);
}

// One of nsctl's commands, for all the namespaces that need it.
struct SharedCommand {
  void Add(SuggestedCommand command, const std::string& pinned_name) {
    if (std::erase(command, pinned_name) == 0) return;
    if (pinned.empty() || pinned.back() != pinned_name) pinned.push_back(pinned_name);
    if (command.size() > words.size()) words = std::move(command);
  }

  // Empty if none needs it.
  SuggestedCommand ForAll() const {
    SuggestedCommand command = words;
    if (!command.empty()) command.insert(command.begin() + 2, pinned.begin(), pinned.end());
    return command;
  }

  std::vector<std::string> pinned;
  // Without the names.
  SuggestedCommand words;
};

struct SharedCause {
  // The one that says most.
  Blocker example;
  std::vector<std::string> namespaces;
  SharedCommand step;
  SharedCommand last_resort;
  Duration oldest{};
};

void Join(SharedCause& cause, const Explanation& explanation, const Blocker& blocker) {
  const auto weight = [](const Blocker& one) {
    return std::tuple(!one.next_step.empty(), !one.error.empty(), one.depends_on_itself,
                      one.next_step.size());
  };
  if (weight(blocker) > weight(cause.example)) cause.example = blocker;
  if (cause.namespaces.empty() || cause.namespaces.back() != explanation.name) {
    cause.namespaces.push_back(explanation.name);
  }
  if (explanation.deleted_at && explanation.explained_at) {
    cause.oldest = std::max(cause.oldest, *explanation.explained_at - *explanation.deleted_at);
  }
  const std::string pinned = PinnedName({explanation.name, explanation.uid});
  cause.step.Add(blocker.next_step, pinned);
  cause.last_resort.Add(blocker.last_resort, pinned);
}

std::vector<SharedCause> GroupByCause(const std::vector<Explanation>& explanations) {
  std::vector<SharedCause> causes;
  std::map<std::string, std::size_t> places;
  for (const Explanation& explanation : explanations) {
    for (const Blocker& blocker : WorthShowing(explanation.blockers)) {
      if (blocker.cause.empty()) continue;
      const auto [place, is_new] = places.emplace(blocker.cause, causes.size());
      if (is_new) causes.push_back({blocker});
      Join(causes[place->second], explanation, blocker);
    }
  }
  std::ranges::stable_sort(causes, std::greater(), [](const SharedCause& cause) {
    return cause.example.cause == kMayNotList ? 0 : cause.namespaces.size();
  });
  return causes;
}

std::string DescribeCause(const SharedCause& cause) {
  const Blocker& example = cause.example;
  if (example.cause == kMayNotList) return example.message;
  std::string text = example.cause;
  if (!example.error.empty() && !text.starts_with("the namespace controller reports")) {
    text += " (" + text::Abbreviate(example.error, kLongestQuote) + ")";
  }
  return cause.step.pinned.size() == cause.namespaces.size()
             ? text
             : text + ", in " + FirstFew(cause.namespaces, kMostNamespacesShown);
}

// In its largest whole unit.
std::string FormatAge(Duration age) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(age).count();
  for (const auto& [length, unit] : {std::pair(86400, 'd'), {3600, 'h'}, {60, 'm'}}) {
    if (seconds >= length) return fmt::format("{}{}", seconds / length, unit);
  }
  return fmt::format("{}s", seconds);
}

}  // namespace

void PrintInDetail(const std::vector<Explanation>& explanations, const Invocation& invocation) {
  const Page page(kUnwrapped, invocation);
  for (const Explanation& explanation : explanations) {
    if (&explanation != explanations.data()) PrintLine();
    page.Paragraph("", Headline(explanation), Style::kHeading);
    const std::vector<Blocker> blockers = WorthShowing(explanation.blockers);
    for (auto blocker = blockers.begin(); blocker != blockers.end(); ++blocker) {
      page.Paragraph("  - ", blocker->message);
      // Neighbours with the same cure share it.
      const auto next = std::next(blocker);
      if (next != blockers.end() && next->advice == blocker->advice &&
          next->next_step == blocker->next_step) {
        continue;
      }
      page.Paragraph("    ", blocker->advice);
      page.Command("      ", blocker->next_step);
      if (blocker->last_resort.empty()) continue;
      page.Paragraph("    ", "Or, if its controller has gone for good, to skip its clean-up:");
      page.Command("      ", blocker->last_resort);
    }
    for (const std::string& line : SummarizeTies(explanation.ties)) page.Paragraph("  * ", line);
  }
}

void PrintByCause(const std::vector<Explanation>& explanations, const Invocation& invocation) {
  const auto terminating =
      std::ranges::count(explanations, Explanation::State::kTerminating, &Explanation::state);
  if (terminating < 2) return PrintInDetail(explanations, invocation);
  const Page page(kSummaryWidth, invocation);
  for (const Explanation& explanation : explanations) {
    if (explanation.state == Explanation::State::kTerminating) continue;
    page.Paragraph("", Headline(explanation));
  }
  page.Paragraph(
      "", fmt::format("{} namespaces are terminating; --detail shows each object.", terminating));
  std::vector<SharedCause> causes = GroupByCause(explanations);
  std::size_t number = 0;
  for (const SharedCause& cause : causes) {
    const std::string lead = fmt::format("{}. ", ++number);
    page.Paragraph(lead, DescribeCause(cause), Style::kHeading);
    page.Paragraph(std::string(lead.size(), ' '), cause.example.advice);
  }
  PrintLine();
  PrintLine("   COUNT OLDEST NEXT STEP", Style::kHeading);
  number = 0;
  for (const SharedCause& cause : causes) {
    const std::string lead = fmt::format("{:<3}{:>5} {:>6} ", fmt::format("{}.", ++number),
                                         cause.namespaces.size(), FormatAge(cause.oldest));
    SuggestedCommand step = cause.step.ForAll();
    if (step.empty()) step = cause.example.next_step;
    step.empty() ? PrintLine(lead + "-") : page.Command(lead, step);
    page.Command("   no clean-up: ", cause.last_resort.ForAll());
  }
}

}  // namespace nsctl::cli
