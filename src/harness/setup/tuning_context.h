// What `Tuning::choose()` answers, and who has asked, while a test or a bench is set up.
#pragma once

#include "measure/records/records.h"
#include "runtime/tuning/winners.h"

namespace iron::runner {

/// Return the path of the project's tuning file, which is read when it is first needed
std::string& tuning_file();

/// Return that file's winners, which last until `forget_winners`
const detail::WinnerList& project_winners();

/// Read it again when it is next needed
void forget_winners();

/// Records each call of `choose()` for as long as it lasts
class TuningScope {
 public:
  struct Asked {
    detail::TuningData tuning;
    detail::TuningKey key;
    Choice choice;
  };

  /// A candidate to give in place of the winner, wherever it is valid. With none, the defaults.
  struct Trying {
    detail::TuningKey key;
    std::optional<tune::Candidate> candidate;
    bool is_forced = false;  ///< Whether it is given even where it is not valid
  };

  explicit TuningScope(DType dtype, std::optional<Trying> trying = {});
  TuningScope(const TuningScope&) = delete;
  TuningScope& operator=(const TuningScope&) = delete;
  ~TuningScope();

  Choice answer(const detail::TuningData& tuning);

  /// Have each call of `choose()` end with this, which may throw
  void after_each_ask(std::function<void()> observer) { observer_ = std::move(observer); }

  /// Return the first call for each key
  const std::vector<Asked>& asked() const { return asked_; }

  /// Whether some call got what is being tried
  bool was_tried() const { return was_tried_; }

  /// Return a `choice` for each winner that was used, and a `warning` for each that is stale or for
  /// other hardware
  std::vector<events::Record> records(const events::Subject& subject) const;

 private:
  TuningScope* outer_;
  std::string dtype_;
  std::optional<Trying> trying_;
  std::vector<Asked> asked_;
  std::function<void()> observer_;
  bool was_tried_ = false;
};

/// Return a new scope, unless a caller has made one
std::unique_ptr<TuningScope> ensure_tuning_scope(DType dtype);

}  // namespace iron::runner
