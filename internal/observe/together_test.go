package observe

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

func TestMomentsAreOrderedBoundedAndNeverRepeat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m Moments
	var neared time.Time
	now, texts, dwelt, announced := time.Unix(1e9, 0), map[string]string{}, "", false
	for range 20_000 {
		now = now.Add(time.Duration(random.IntN(60_000)) * time.Millisecond)
		what, before := strconv.Itoa(random.IntN(3)), m.Latest
		e := Moment{At: now, URL: strconv.Itoa(random.IntN(5)), Target: &Pointed{Element: Element{Tag: what}}}
		told := true
		switch e.Type = []string{"arrive", "page_change", "page_text", "click", "dwell", "cursor_near_agent"}[random.IntN(6)]; e.Type {
		case "arrive":
			m.Arrive(now)
			told, dwelt, announced = false, "", false
		case "page_change":
			m.Change(&e, what, "main")
			announced = true
		case "page_text":
			m.Text(e, what, "main")
			told, texts[e.URL] = texts[e.URL] != what, what
		case "dwell":
			if told = announced && dwelt != what; told {
				dwelt = what
			}
			m.Point(e)
		case "cursor_near_agent":
			if told = now.Sub(neared) >= 10*time.Minute; told {
				neared = now
			}
			fallthrough
		default:
			m.Point(e)
		}
		news, all := m.After(before, 50), m.After(0, 1000)
		if told != (len(news) == 1) || told && (news[0].Type != e.Type || news[0].Sequence != before+1) || len(all) != min(m.Latest, 100) {
			t.Fatalf("%s after %d: want it told: %v, got %+v of %d", e.Type, before, told, news, len(all))
		}
	}
}
