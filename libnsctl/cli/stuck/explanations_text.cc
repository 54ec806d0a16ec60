#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "../output.h"
#include "../terminal.h"
#include "explanations.h"
#include "nsctl/explain.h"
#include "nsctl/text.h"
#include "pasteable.h"
#include "report.h"

namespace nsctl::cli {
namespace {

// The width of the summary where there is no terminal. The detail is then not wrapped at all.
constexpr std::size_t kSummaryWidth = 100;
constexpr std::size_t kUnwrapped = std::size_t{1} << 30;
// Past this many, a list of names ends in a count.
constexpr std::size_t kMostNamespacesShown = 12;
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

  void Command(std::string lead, const SuggestedCommand& command) const {
    const std::vector<std::string> lines =
        WrapWords(PasteableWords(command, invocation_), width_ - lead.size() - 4);
    for (const std::string& line : lines) {
      PrintLine(lead + line + (&line == &lines.back() ? "" : " \\"), Style::kCommand);
      if (&line == lines.data()) lead += "  ";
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
  if (explanation.deleted_at) {
    state = "has been terminating since " + text::FormatTimestamp(*explanation.deleted_at);
  }
  return fmt::format("namespace {} {}", explanation.name, state);
}

struct SharedCause {
  Blocker example;
  // Its next step without the namespace, if that can be swapped for others.
  SuggestedCommand shared_step;
  std::vector<std::string> namespaces;
};

std::vector<SharedCause> GroupByCause(const std::vector<Explanation>& explanations) {
  std::vector<SharedCause> causes;
  std::map<std::tuple<std::string, bool, SuggestedCommand>, std::size_t> places;
  for (const Explanation& explanation : explanations) {
    for (const Blocker& blocker : WorthShowing(explanation.blockers)) {
      if (blocker.cause.empty()) continue;
      const std::string pinned = PinnedName({explanation.name, explanation.uid});
      SuggestedCommand step = blocker.next_step;
      if (std::erase(step, pinned) == 0) step.clear();
      const auto [place, is_new] =
          places.emplace(std::tuple(blocker.cause, blocker.depends_on_itself, step), causes.size());
      if (is_new) causes.push_back({blocker, step});
      std::vector<std::string>& names = causes[place->second].namespaces;
      const std::string& name = step.empty() ? explanation.name : pinned;
      if (names.empty() || names.back() != name) names.push_back(name);
    }
  }
  std::ranges::stable_sort(causes, std::greater(), [](const SharedCause& cause) {
    return cause.example.cause == kMayNotList ? 0 : cause.namespaces.size();
  });
  return causes;
}

SuggestedCommand StepForAll(const SharedCause& cause) {
  SuggestedCommand step = cause.shared_step;
  if (step.empty()) return cause.example.next_step;
  step.insert(step.begin() + 2, cause.namespaces.begin(), cause.namespaces.end());
  return step;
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
    }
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
  page.Paragraph("", fmt::format("{} namespaces are terminating; `nsctl explain --detail` shows "
                                 "each object.",
                                 terminating));
  for (const SharedCause& cause : GroupByCause(explanations)) {
    const Blocker& example = cause.example;
    // These messages quote the server, which a cause does not.
    const bool quotes = example.kind != BlockerKind::kObjectFinalizer &&
                        example.kind != BlockerKind::kTerminatingPod &&
                        example.kind != BlockerKind::kContent && example.type != "namespaces";
    PrintLine();
    page.Paragraph(fmt::format("{}: ", cause.namespaces.size()),
                   quotes ? example.message : example.cause, Style::kHeading);
    if (example.cause != kMayNotList && cause.shared_step.empty()) {
      page.Paragraph("  in ", FirstFew(cause.namespaces, kMostNamespacesShown));
    }
    page.Paragraph("  ", example.advice);
    page.Command("    ", StepForAll(cause));
  }
}

}  // namespace nsctl::cli
