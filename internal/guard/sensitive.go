package guard

import (
	"net/url"
	"slices"
	"strings"

	"tabmux/internal/fault"
)

// The words are whole path segments, in lower case, without "-", "_" or a file extension.
const (
	signInWords = " login logon signin signon sso 2fa mfa otp twofactor wplogin servicelogin " +
		"resetpassword passwordreset forgotpassword changepassword "
	authWords    = " oauth oauth2 openid openidconnect oidc auth connect saml saml2 "
	consentWords = " authorize authorise authorization auth consent approve approval grant challenge verify "
	payWords     = " checkout checkouts payment pay "
	shopWords    = " cart basket shop store order orders billing buy secure account booking subscription checkout "
	stepWords    = " review payment pay confirm confirmation shipping delivery billing address card method details "
	// What follows one of these is a topic or a file name, not a step.
	topicWords = " docs doc documentation blog blogs wiki help guide guides article articles post posts news tag tags " +
		"topics questions search blob tree package packages reference manual tutorial tutorials learn library r "
)

func among(words, word string) bool {
	return word != "" && strings.Contains(words, " "+word+" ") && !strings.Contains(word, " ")
}

// SensitiveAddress names the kind of step that the address belongs to, or returns "".
func SensitiveAddress(address string) string {
	_, rest, _ := strings.Cut(address, "://")
	rest, fragment, _ := strings.Cut(rest, "#")
	rest, _, _ = strings.Cut(rest, "?")
	_, path, _ := strings.Cut(rest, "/")
	if kind := sensitivePath(path); kind != "" {
		return kind
	}
	if route, ok := strings.CutPrefix(strings.TrimPrefix(fragment, "!"), "/"); ok {
		route, _, _ = strings.Cut(route, "?")
		return sensitivePath(route)
	}
	return ""
}

func sensitivePath(path string) string {
	var words []string
	for segment := range strings.SplitSeq(path, "/") {
		if plain, err := url.PathUnescape(segment); err == nil {
			segment = plain
		}
		if end := strings.IndexAny(segment, ".;"); end >= 0 {
			segment = segment[:end]
		}
		// A leading "en" or "pt-BR" says nothing about the page.
		locale := len(words) == 0 && (len(segment) == 2 || len(segment) == 5 && strings.ContainsAny(segment[2:3], "-_"))
		if segment != "" && !locale {
			words = append(words, strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(segment)))
		}
	}
	for i, word := range words {
		after := func(list string) bool {
			return slices.ContainsFunc(words[:i], func(w string) bool { return among(list, w) })
		}
		switch {
		case among(topicWords, word):
			return ""
		case among(signInWords, word):
			return "sign-in"
		case among(consentWords, word) && after(authWords), i == 0 && among(" authorize authorise consent ", word):
			return "consent"
		case among(payWords, word) && (i == 0 || after(shopWords) || i+1 < len(words) && among(stepWords, words[i+1])):
			return "payment"
		}
	}
	return ""
}

// Sensitivity says why a page is sensitive, or returns "". field is the kind of secret field that it shows, if any.
func Sensitivity(address, field string) string {
	if field != "" {
		return "it shows " + field + " field"
	}
	if kind := SensitiveAddress(address); kind != "" {
		return "its address is that of a " + kind + " step"
	}
	return ""
}

// Closed is the refusal of a sensitive page.
func Closed(tab, address, reason string) error {
	way := "Ask the person with browser_ask_person to deal with it"
	if origin := Origin(address); origin != "" {
		tab += " (" + origin + ")"
		way += ", or to run `tabmux allow " + origin + "`"
	}
	return fault.New(fault.SensitivePage, "%s is closed to agents: %s. %s. Navigating away works", tab, reason, way)
}
