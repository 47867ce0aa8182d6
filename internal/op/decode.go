package op

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/width"

	"tabmux/internal/fault"
	"tabmux/internal/page"
)

// Is reports whether a name that was given is the argument's.
func (p Param) Is(name string) bool {
	return plainName(p.Name) == plainName(name) || slices.Contains(p.Aliases, name)
}

// plainName makes maxChars, max_chars and Max-Chars one name.
func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(strings.TrimSpace(name)))
}

var anyText = jsontext.AllowInvalidUTF8(true)

// Decode reads a JSON object into a struct that declares its arguments. owner names what takes them.
func Decode(owner string, raw []byte, into any) error {
	return decodeObject(owner, raw, reflect.ValueOf(into).Elem())
}

// DecodeFields is Decode for an object that has been taken apart.
func DecodeFields(owner string, given map[string]jsontext.Value, into any) error {
	return decodeFields(owner, given, reflect.ValueOf(into).Elem())
}

func decodeObject(owner string, raw []byte, into reflect.Value) error {
	var given map[string]jsontext.Value
	if len(bytes.TrimSpace(raw)) > 0 && json.Unmarshal(raw, &given, anyText) != nil {
		return fault.New(fault.BadRequest, "%s takes a JSON object with each argument once", owner)
	}
	return decodeFields(owner, given, into)
}

func decodeFields(owner string, given map[string]jsontext.Value, into reflect.Value) error {
	params := paramsOfType(into.Type())
	set := make([]bool, len(params))
	for name, value := range given {
		i := slices.IndexFunc(params, func(p Param) bool { return p.Name == name })
		if i < 0 {
			i = slices.IndexFunc(params, func(p Param) bool { return p.Is(name) })
		}
		// Models that know Playwright's tools describe the element in words as well.
		if i < 0 && strings.HasSuffix(plainName(name), "element") || value.Kind() == 'n' {
			continue
		}
		if i < 0 {
			return fault.New(fault.BadRequest, "%s has no argument %q; it takes %s", owner, page.Plain(name, 40), listed(params))
		}
		if set[i] {
			return fault.New(fault.BadRequest, "%s got %s twice; give it once", owner, params[i].Name)
		}
		field := into.FieldByIndex(params[i].index)
		if err := decodeValue(params[i], value, field); err != nil {
			return err
		}
		set[i] = field.Type() != targetType && len(params[i].Enum) == 0 || !field.IsZero()
	}
	for i, p := range params {
		if p.Required && !set[i] {
			return fault.New(fault.BadRequest, "%s needs the argument %s", owner, p.Name)
		}
		if p.Default != "" && !set[i] {
			_ = decodeValue(p, []byte(strconv.Quote(p.Default)), into.FieldByIndex(p.index)) // a test checks the defaults
		}
	}
	return nil
}

func listed(params []Param) string {
	var names []string
	for _, p := range params {
		if !p.Unlisted {
			names = append(names, p.Name)
		}
	}
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

// decodeValue reads a value by its declared type, also where it came as text: the CLI sends nothing else, and
// models often quote numbers and lists.
func decodeValue(p Param, raw jsontext.Value, into reflect.Value) error {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	text := string(raw)
	if raw.Kind() == '"' {
		_ = json.Unmarshal(raw, &text, anyText) // it has been parsed once
	}
	wrong := func(want string) error {
		return fault.New(fault.BadRequest, "%s must be %s, not %s", p.Name, want, page.Plain(string(raw), 60))
	}
	word := ""
	if len(text) < 100 {
		word = strings.ToLower(strings.TrimSpace(width.Fold.String(text)))
	}
	switch kind := jsonType(into.Type()); kind {
	case "string":
		switch {
		case raw.Kind() == '{' || raw.Kind() == '[':
			return wrong("a string")
		case into.Type() == targetType:
			into.Set(reflect.ValueOf(page.ParseTarget(text)))
		case len(p.Enum) == 0:
			into.SetString(text)
		case strings.TrimSpace(text) != "":
			i := slices.IndexFunc(p.Enum, func(value string) bool { return strings.EqualFold(value, word) })
			if i < 0 {
				return wrong("one of " + strings.Join(p.Enum, ", "))
			}
			into.SetString(p.Enum[i])
		}
	case "":
		into.SetBytes(raw)
	case "boolean":
		yes := slices.Contains([]string{"true", "yes", "1", "accept"}, word)
		if !yes && !slices.Contains([]string{"false", "no", "0", "dismiss"}, word) {
			return wrong("true or false")
		}
		into.SetBool(yes)
	case "integer", "number":
		n, err := strconv.ParseFloat(word, 64)
		switch {
		case (err != nil || !(n >= p.low && n <= p.high)) && (p.ranged || p.low < 0):
			return wrong(fmt.Sprintf("a number from %.0f to %.0f", p.low, p.high))
		case err != nil || !(n >= p.low && n <= p.high):
			return wrong("a number that is not negative")
		case kind == "number":
			into.SetFloat(n)
		case n != math.Trunc(n):
			return wrong("a whole number")
		default:
			into.SetInt(int64(min(n, math.MaxInt32)))
		}
	case "object":
		if into.Type() != rawType {
			return decodeObject(map[bool]string{true: "each of "}[p.Type == "array"]+p.Name, []byte(text), into)
		}
		if value := jsontext.Value(text); value.Kind() != '{' || raw.Kind() == '"' && !value.IsValid(anyText) {
			return wrong("a JSON object")
		}
		into.SetBytes([]byte(text))
	case "array":
		var items []jsontext.Value
		if err := json.Unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &items, anyText); err != nil {
			if p.TakesJSON() {
				return wrong("a JSON list (" + err.Error() + ")")
			}
			items = []jsontext.Value{raw} // one value is a list of one
		}
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			if err := decodeValue(p, item, into.Index(i)); err != nil {
				return err
			}
		}
	}
	return nil
}
