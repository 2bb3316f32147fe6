package main

import (
	"encoding/xml"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/vmware/govmomi/vim25/types"
)

type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Children   []element  `xml:",any"`
}

func (e element) attribute(name xml.Name) string {
	for _, one := range e.Attributes {
		if one.Name == name {
			return one.Value[strings.Index(one.Value, ":")+1:]
		}
	}
	return ""
}

// Holds a request to the WSDL, from which govmomi's types are generated: no unknown element, none missing, all in order.
func checkWire(body []byte) error {
	var request struct {
		XMLName xml.Name `xml:"http://schemas.xmlsoap.org/soap/envelope/ Envelope"`
		Body    element
	}
	if err := xml.Unmarshal(body, &request); err != nil {
		return err
	}
	if len(request.Body.Children) != 1 || request.Body.Children[0].XMLName.Space != "urn:vim25" {
		return fmt.Errorf("Expected one method in the namespace urn:vim25")
	}
	method := request.Body.Children[0]
	kind, isKnown := types.TypeFunc()(method.XMLName.Local)
	if !isKnown {
		return fmt.Errorf("Unable to resolve WSDL method name %s", method.XMLName.Local)
	}
	return checkElement(method, kind)
}

func checkElement(e element, kind reflect.Type) error {
	if kind.Kind() == reflect.Pointer || kind.Kind() == reflect.Slice {
		kind = kind.Elem()
	}
	if kind.Kind() == reflect.Interface {
		name := e.attribute(xml.Name{Space: "http://www.w3.org/2001/XMLSchema-instance", Local: "type"})
		if kind.NumMethod() == 0 && name == "" {
			return fmt.Errorf("Element %q of type anyType has no xsi:type", e.XMLName.Local)
		} else if kind.NumMethod() == 0 {
			return nil
		} else if name == "" {
			name = strings.TrimPrefix(kind.Name(), "Base")
		}
		actual, isKnown := types.TypeFunc()(name)
		if !isKnown || !reflect.PointerTo(actual).Implements(kind) {
			return fmt.Errorf("Element %q cannot have the type %s", e.XMLName.Local, name)
		}
		kind = actual
	}
	if kind == reflect.TypeOf(ref{}) && e.attribute(xml.Name{Local: "type"}) == "" {
		return fmt.Errorf("Reference %q has no type", e.XMLName.Local)
	}
	rest := e.Children
	for _, field := range fieldsOf(kind) {
		name, flags, _ := strings.Cut(field.Tag.Get("xml"), ",")
		count := 0
		for ; len(rest) > 0 && rest[0].XMLName.Local == name && (count == 0 || field.Type.Kind() == reflect.Slice); count++ {
			if err := checkElement(rest[0], field.Type); err != nil {
				return err
			}
			rest = rest[1:]
		}
		if count == 0 && !strings.Contains(flags, "omitempty") && field.Type.Kind() != reflect.Pointer {
			return fmt.Errorf("Required property %s is missing from, or out of order in, data object of type %s", name, kind.Name())
		}
	}
	if len(rest) > 0 {
		return fmt.Errorf("Unexpected element tag %q seen while parsing serialized DataObject of type %s", rest[0].XMLName.Local, kind.Name())
	}
	return nil
}

func fieldsOf(kind reflect.Type) (fields []reflect.StructField) {
	if kind.Kind() != reflect.Struct || kind == reflect.TypeOf(ref{}) || kind == reflect.TypeOf(time.Time{}) {
		return nil
	}
	for i := 0; i < kind.NumField(); i++ {
		if field := kind.Field(i); field.Anonymous {
			fields = append(fields, fieldsOf(field.Type)...)
		} else {
			fields = append(fields, field)
		}
	}
	return fields
}
