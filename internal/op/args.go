package op

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"tabmux/internal/page"
)

// Param is one argument of an operation. It is declared by a field's tags:
//
//	arg:"name,required,unlisted,signed"  doc:"..."  enum:"a b"  alias:"other names"  default:"1"  range:"1 9"
//
// An unlisted one is accepted but costs no room in the tool list. A number that is not signed is not negative.
// The fields of an embedded struct count as its parent's.
type Param struct {
	Name, Doc, Default string
	Type               string // of JSON Schema; empty for Any
	Enum, Aliases      []string
	Required, Unlisted bool
	low, high          float64
	ranged             bool
	index              []int
	inner              reflect.Type // of an array's items, or of an object with known fields
}

// Any is an argument of any JSON type.
type Any jsontext.Value

// TakesJSON reports whether the argument has no simpler spelling than JSON.
func (p Param) TakesJSON() bool { return p.inner != nil && p.inner.Kind() == reflect.Struct }

// ParamsOf lists the arguments that a struct declares.
func ParamsOf[Args any]() []Param { return paramsOfType(reflect.TypeFor[Args]()) }

var declared sync.Map // of paramsOfType

func paramsOfType(t reflect.Type) (params []Param) {
	if known, ok := declared.Load(t); ok {
		return known.([]Param)
	}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("arg"), ",")
		if name == "" {
			continue
		}
		p := Param{
			Name: name, Doc: field.Tag.Get("doc"), Default: field.Tag.Get("default"), Type: jsonType(field.Type), index: field.Index,
			Enum: strings.Fields(field.Tag.Get("enum")), Aliases: strings.Fields(field.Tag.Get("alias")),
			Required: strings.Contains(options, "required"), Unlisted: strings.Contains(options, "unlisted"), high: math.MaxFloat64,
		}
		if bounds := field.Tag.Get("range"); bounds != "" {
			_, _ = fmt.Sscan(bounds, &p.low, &p.high)
			p.ranged = true
		} else if strings.Contains(options, "signed") {
			p.low, p.high = -1e9, 1e9
		}
		if p.Type == "array" || p.Type == "object" && field.Type != rawType {
			p.inner = field.Type.Elem() // of a slice or a pointer
		}
		params = append(params, p)
	}
	declared.Store(t, params)
	return params
}

var (
	targetType = reflect.TypeFor[page.Target]()
	rawType    = reflect.TypeFor[jsontext.Value]()
	anyType    = reflect.TypeFor[Any]()
)

func jsonType(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return jsonType(t.Elem())
	case t == targetType:
		return "string"
	case t == rawType:
		return "object"
	case t == anyType:
		return ""
	}
	return jsonTypes[t.Kind()]
}

var jsonTypes = map[reflect.Kind]string{
	reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Float64: "number",
	reflect.Slice: "array", reflect.Struct: "object",
}

// Schema describes the operation's arguments.
func (o *Op) Schema() *jsonschema.Schema { return SchemaOf(o.Params(), false) }

// SchemaOf describes arguments: in full, or as briefly as a model needs.
func SchemaOf(params []Param, full bool) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	for _, p := range params {
		if p.Unlisted && !full {
			continue
		}
		schema.Properties[p.Name] = p.Schema(full)
		schema.PropertyOrder = append(schema.PropertyOrder, p.Name)
		if p.Required {
			schema.Required = append(schema.Required, p.Name)
		}
	}
	return schema
}

// Schema describes one argument.
func (p Param) Schema(full bool) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: p.Type}
	if p.TakesJSON() {
		s = SchemaOf(paramsOfType(p.inner), full)
	} else if p.inner != nil {
		s.Type = jsonType(p.inner)
	}
	if p.Type == "array" {
		s = &jsonschema.Schema{Type: "array", Items: s}
	}
	for _, value := range p.Enum {
		s.Enum = append(s.Enum, value)
	}
	if s.Description = p.Doc; p.Default != "" {
		if s.Default = []byte(p.Default); p.Type == "string" {
			s.Default = []byte(strconv.Quote(p.Default))
		}
	}
	if p.ranged && full {
		s.Minimum, s.Maximum = &p.low, &p.high
	}
	return s
}

// Table documents arguments in Markdown.
func Table(params []Param) string {
	var out strings.Builder
	for i, p := range params {
		if i == 0 {
			out.WriteString("\n| Argument | Type | |\n|---|---|---|\n")
		}
		fmt.Fprintf(&out, "| `%s` | %s | %s |\n", strings.Join(append([]string{p.Name}, p.Aliases...), "`, `"), p.Kind(), p.Doc)
	}
	return out.String()
}

// Kind says in words what the argument takes.
func (p Param) Kind() string {
	kind := cmp.Or(strings.Join(p.Enum, "/"), p.Type, "any")
	if p.ranged {
		kind += fmt.Sprintf(" %.0f to %.0f", p.low, p.high)
	}
	if p.Required {
		kind += ", required"
	} else if p.Default != "" {
		kind += ", default " + p.Default
	}
	return kind
}
