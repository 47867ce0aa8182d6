package hub

import (
	"context"
	"time"

	"tabmux/internal/fault"
	"tabmux/internal/page"
)

// askLimit is how long one call waits for the person: clients give up soon after 45 s.
const askLimit = 44 * time.Second

// Question is what an agent has asked the person for.
type Question struct {
	ID      int    `json:"id"`
	Message string `json:"message"`
	Tab     int    `json:"tab,omitzero"`
}

// question lasts until the session has had its answer. It needs hub.mu.
type question struct {
	Question
	tab      *Tab
	answered bool
	done     bool
	note     string
}

func (q *question) words() string {
	text := map[bool]string{true: "the person pressed Done", false: "the person declined"}[q.done]
	if q.note != "" {
		text += ", and wrote: " + page.Quote(q.note, 2000)
	}
	return text
}

// Ask shows the person a message, and waits for their answer. It reports whether that has come. The same message
// again goes on waiting.
func (s *Session) Ask(ctx context.Context, message string) (words string, answered bool) {
	h, t := s.hub, s.Current()
	s.leave()
	if t != nil {
		release, err := t.hold(ctx) // without it, the question is still in the dashboard and the popup
		if err == nil {
			defer release()
		}
	}
	h.mu.Lock()
	q := s.question
	if q == nil || q.Message != message && !q.answered {
		s.withdraw()
		h.lastQuestion++
		q = &question{Question: Question{ID: h.lastQuestion, Message: message}, tab: t}
		if s.question = q; t != nil {
			q.Tab = t.Number
			t.ShowQuestion(s.title()+" asks: "+message, s.viewer.Color)
		}
		h.touch()
	}
	h.mu.Unlock()
	h.until(ctx, askLimit, func() bool { return q.answered || s.lost })
	h.mu.Lock()
	defer h.mu.Unlock()
	switch r := s.running(); {
	case q.answered && ctx.Err() == nil:
		if s.question = nil; q.Message != message {
			return q.words() + ". That answers your earlier message; this one has not been shown", true
		}
		return q.words(), true
	case h.watchers == 0 && (r == nil || r.headless):
		return "still waiting, and nobody is looking: tell the person to run `tabmux view`, and call again", false
	}
	return "still waiting for the person; call again", false
}

// withdraw takes the question off its tab. It needs hub.mu.
func (s *Session) withdraw() {
	if q := s.question; q != nil && q.tab != nil {
		q.tab.ShowQuestion("", "")
	}
}

// answer needs hub.mu.
func (s *Session) answer(id int, done bool, note string) error {
	q := s.question
	if q == nil || q.answered || id != 0 && id != q.ID {
		return fault.New(fault.NotFound, "the agent is no longer asking that")
	}
	q.answered, q.done, q.note = true, done, note
	s.withdraw()
	for _, t := range s.tabs {
		t.HandBack()
	}
	if q.tab != nil {
		q.tab.HandBack()
	}
	s.hub.touch()
	return nil
}

// takeAnswer returns an answer that no call was waiting for. It needs hub.mu.
func (s *Session) takeAnswer() []string {
	q := s.question
	if q == nil || !q.answered {
		return nil
	}
	s.question = nil
	return []string{q.words()}
}

// told gets what the page script says of the person.
func (t *Tab) told(kind, what string) {
	h := t.in.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	switch b := t.in.browser; {
	case kind == "together":
		b.together.saw(t, what)
	case what == "stop":
		b.endTogether()
	default:
		for _, s := range h.sessions {
			if s.question != nil && s.question.tab == t {
				_ = s.answer(0, what == "done", "") // a second press finds it answered
			}
		}
	}
}

// endCompany ends what the session has going with the person.
func (s *Session) endCompany() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.withdraw()
	if s.question = nil; s.browser != nil && s.browser.together.with == s {
		s.browser.endTogether()
	}
}
