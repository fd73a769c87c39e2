package main

import (
	"bytes"
	"fmt"
	"log"
	"math/rand/v2"
	"reflect"
	"strings"

	"github.com/rtid/rtid/federate/encoding"
)

var random = rand.New(rand.NewPCG(1, 2))

// roundTrip checks that random values of T are unchanged by Marshal and Unmarshal.
func roundTrip[T any]() {
	for range 30 {
		var sent, got T
		fill(reflect.ValueOf(&sent).Elem(), 0)
		data, err := encoding.Marshal(&sent)
		if err == nil {
			err = encoding.Unmarshal(data, &got)
		}
		if err != nil || !reflect.DeepEqual(sent, got) {
			log.Fatalf("%T: sent %+v, got %+v: %v", sent, sent, got, err)
		}
	}
}

func expect(value any, expectedHex string) {
	var expected []byte
	fmt.Sscanf(strings.ReplaceAll(expectedHex, " ", ""), "%x", &expected)
	if got, err := encoding.Marshal(value); err != nil || !bytes.Equal(got, expected) {
		log.Fatalf("%T: got %x, %v; expected %s", value, got, err, expectedHex)
	}
}

func fill(v reflect.Value, depth int) {
	switch {
	case !v.CanSet():
	case v.CanInt():
		v.SetInt(int64(random.Uint64()))
	case v.CanUint():
		v.SetUint(random.Uint64())
	case v.CanFloat():
		v.SetFloat(random.NormFloat64())
	case v.Kind() == reflect.Bool:
		v.SetBool(random.IntN(2) == 1)
	case v.Kind() == reflect.String:
		v.SetString("abcdefghi"[random.IntN(10):])
	case v.Kind() == reflect.Slice && depth < 4:
		fillSlice(v, random.IntN(4), depth)
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), depth)
		}
	case v.Kind() == reflect.Struct:
		fillRecord(v, depth)
	}
}

func fillSlice(v reflect.Value, n, depth int) {
	v.Grow(n)
	v.SetLen(n)
	for i := range n {
		fill(v.Index(i), depth+1)
	}
}

func fillRecord(v reflect.Value, depth int) {
	for i := range v.NumField() {
		switch key, name, _ := strings.Cut(v.Type().Field(i).Tag.Get("hla"), "="); key {
		case "discriminant", "extendable", "extended":
			fillVariant(v, depth)
			return
		case "count":
			v.FieldByName(name).SetUint(3)
			fillSlice(v.Field(i), 3, depth)
		case "harmonics":
			v.FieldByName(name).SetUint(2)
			fillSlice(v.Field(i), 9, depth)
		default:
			fill(v.Field(i), depth)
		}
	}
}

func fillVariant(v reflect.Value, depth int) {
	i := random.IntN(v.NumField())
	var value int64
	if _, err := fmt.Sscanf(v.Type().Field(i).Tag.Get("hla"), "case=%d", &value); err != nil {
		return
	}
	if discriminant := v.Field(0); discriminant.Kind() == reflect.Bool {
		discriminant.SetBool(value != 0)
	} else {
		discriminant.Set(reflect.ValueOf(value).Convert(discriminant.Type()))
	}
	fill(v.Field(i), depth)
}
