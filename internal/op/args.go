package op

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"golang.org/x/text/width"

	"tabmux/internal/fault"
	"tabmux/internal/page"
)

// Param is one argument of an operation. It is declared by a field's tags:
//
//	arg:"name,required,unlisted"  doc:"..."  enum:"a b"  alias:"other names"
//
// An unlisted one is accepted but costs no room in the tool list.
type Param struct {
	Name, Doc          string
	Type               string // of JSON Schema
	Enum, Aliases      []string
	Required, Unlisted bool
	elem               reflect.Type // of an array
}

// TakesJSON reports whether the argument has no simpler spelling than JSON.
func (p Param) TakesJSON() bool { return p.elem != nil && p.elem.Kind() == reflect.Struct }

func paramsOf[Args any]() []Param { return paramsOfType(reflect.TypeFor[Args]()) }

func paramsOfType(t reflect.Type) (params []Param) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("arg"), ",")
		p := Param{
			Name: name, Doc: field.Tag.Get("doc"), Type: jsonType(field.Type),
			Enum: strings.Fields(field.Tag.Get("enum")), Aliases: strings.Fields(field.Tag.Get("alias")),
			Required: strings.Contains(options, "required"), Unlisted: strings.Contains(options, "unlisted"),
		}
		if p.Type == "array" {
			p.elem = field.Type.Elem()
		}
		params = append(params, p)
	}
	return params
}

var (
	targetType = reflect.TypeFor[page.Target]()
	rawType    = reflect.TypeFor[jsontext.Value]()
)

func jsonType(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return jsonType(t.Elem())
	case t == targetType:
		return "string"
	case t == rawType:
		return "object"
	}
	return map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Float64: "number",
		reflect.Slice: "array", reflect.Struct: "object",
	}[t.Kind()]
}

// Schema describes the operation's arguments.
func (o *Op) Schema() *jsonschema.Schema { return schemaOf(o.Params()) }

func schemaOf(params []Param) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	for _, p := range params {
		if p.Unlisted {
			continue
		}
		property := &jsonschema.Schema{Type: p.Type, Description: p.Doc}
		for _, value := range p.Enum {
			property.Enum = append(property.Enum, value)
		}
		if p.elem != nil {
			if property.Items = (&jsonschema.Schema{Type: jsonType(p.elem)}); p.TakesJSON() {
				property.Items = schemaOf(paramsOfType(p.elem))
			}
		}
		schema.Properties[p.Name] = property
		schema.PropertyOrder = append(schema.PropertyOrder, p.Name)
		if p.Required {
			schema.Required = append(schema.Required, p.Name)
		}
	}
	return schema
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

func decode(o *Op, raw []byte, into any) error {
	return decodeObject(o.Name, raw, reflect.ValueOf(into).Elem())
}

func decodeObject(owner string, raw []byte, into reflect.Value) error {
	var given map[string]jsontext.Value
	if len(bytes.TrimSpace(raw)) > 0 && json.Unmarshal(raw, &given, anyText) != nil {
		return fault.New(fault.BadRequest, "%s takes a JSON object with each argument once", owner)
	}
	params := paramsOfType(into.Type())
	set := make([]bool, len(params))
	for name, value := range given {
		i := slices.IndexFunc(params, func(p Param) bool {
			return plainName(p.Name) == plainName(name) || slices.Contains(p.Aliases, name)
		})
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
		if err := decodeValue(params[i], value, into.Field(i)); err != nil {
			return err
		}
		set[i] = into.Field(i).Type() != targetType || !into.Field(i).IsZero()
	}
	for i, p := range params {
		if p.Required && !set[i] {
			return fault.New(fault.BadRequest, "%s needs the argument %s", owner, p.Name)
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
		case word == "" || slices.Contains(p.Enum, word):
			into.SetString(word)
		default:
			return wrong("one of " + strings.Join(p.Enum, ", "))
		}
	case "boolean":
		yes := slices.Contains([]string{"true", "yes", "1", "accept"}, word)
		if !yes && !slices.Contains([]string{"false", "no", "0", "dismiss"}, word) {
			return wrong("true or false")
		}
		into.SetBool(yes)
	case "integer", "number":
		n, err := strconv.ParseFloat(word, 64)
		switch {
		case err != nil || !(n >= 0) || math.IsInf(n, 0):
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
			return decodeObject("each of "+p.Name, []byte(text), into)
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
