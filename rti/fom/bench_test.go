package fom_test

import (
	"fmt"
	"testing"
)

func BenchmarkLoad(b *testing.B) {
	const class = `<interactionClass><name>C%d</name><order>Receive</order><semantics>Stands for a class.</semantics>
		<parameter><name>P</name><dataType>HLAbyte</dataType></parameter></interactionClass>`
	for _, classes := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(classes), func(b *testing.B) {
			text := formatXMLInteractions(2010, repeatNumbered(class, 0, classes))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				createModel(b, parseModule(b, "large", text))
			}
		})
	}
}

func BenchmarkInheritedParameterAt(b *testing.B) {
	c := createModel(b).InteractionClass("BaseMsg.A_Inter")
	for b.Loop() {
		c.ParameterAt(8)
	}
}
