package simstudy

import (
	"bytes"
	"fmt"
	"math"

	"github.com/rtid/rtid/timesync/pdes/models/ooda"
)

// The chart's layout, in pixels.
const (
	chartWidth          = 720
	plotLeft, plotRight = 110, 640
	titleHeight         = 50
	axisHeight          = 55
	barPitch            = 34
	curveHeight         = 260
)

const redColor, blueColor, barColor, gridColor, textColor = "#c0392b", "#2166ac", "#8fb4d1", "#dddddd", "#222222"

// chart is the body of an SVG image, in which panels lie one below the other. Its texts contain no user input, and need no escaping.
type chart struct {
	bytes.Buffer
	height float64
}

// Chart is an SVG image of the time by mode and, for the OODA model, the survivors by cycle.
func (r Report) Chart() []byte {
	var c chart
	runs, mean := fmt.Sprint("seed ", r.bySeed[0].Seed), ""
	if len(r.bySeed) > 1 {
		runs, mean = fmt.Sprint(len(r.bySeed), " seeds"), "mean of "
	}
	if red, blue := r.computeMeanSurvivors(); red != nil {
		c.drawSurvivors(fmt.Sprintf("%s: survivors by cycle (%s)", r.Model, mean+runs), red, blue)
	}
	c.drawTimes(fmt.Sprintf("%s: time by mode (%s)", r.Model, runs), r.Modes)
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%g" viewBox="0 0 %[1]d %[2]g" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, chartWidth, c.height, c.Bytes())
}

func (c *chart) drawSurvivors(title string, red, blue []float64) {
	x, top := c.addPanel(title, "cycle", max(float64(len(red)-1), 5), curveHeight)
	y := newScale(ooda.Side, top+curveHeight, top)
	for _, tick := range y.ticks {
		c.drawLine(plotLeft, y.toPixel(tick), plotRight, y.toPixel(tick), gridColor)
		c.drawText(plotLeft-8, y.toPixel(tick), "end", textColor, fmt.Sprint(tick))
	}
	// Shift the labels apart if the curves end at similar values.
	last := len(red) - 1
	labelShift := math.Copysign(max(0, 8-math.Abs(y.toPixel(red[last])-y.toPixel(blue[last]))/2), blue[last]-red[last])
	c.drawCurve(x, y, red, redColor, "red", labelShift)
	c.drawCurve(x, y, blue, blueColor, "blue", -labelShift)
}

func (c *chart) drawCurve(x, y scale, values []float64, color, name string, labelShift float64) {
	fmt.Fprintf(c, `<polyline fill="none" stroke="%s" stroke-width="2" points="`, color)
	for i, value := range values {
		fmt.Fprintf(c, "%.1f,%.1f ", x.toPixel(float64(i)), y.toPixel(value))
	}
	fmt.Fprintln(c, `"/>`)
	last := len(values) - 1
	c.drawText(x.toPixel(float64(last))+6, y.toPixel(values[last])+labelShift, "start", color, fmt.Sprintf("%s %.3g", name, values[last]))
}

func (c *chart) drawTimes(title string, modes []ModeSummary) {
	longest, axis := 1e-6, "seconds"
	for _, m := range modes {
		longest = max(longest, m.times[len(m.times)-1])
		if len(m.times) > 1 {
			axis = "seconds: median, least and most"
		}
	}
	x, top := c.addPanel(title, axis, longest, float64(barPitch*len(modes)))
	for i, m := range modes {
		c.drawBar(x, top+barPitch*(float64(i)+0.5), m)
	}
}

func (c *chart) drawBar(x scale, y float64, m ModeSummary) {
	minX, maxX := x.toPixel(m.times[0]), x.toPixel(m.times[len(m.times)-1])
	fmt.Fprintf(c, `<rect x="%d" y="%g" width="%.1f" height="22" fill="%s"/>`+"\n", plotLeft, y-11, x.toPixel(m.MedianSeconds)-plotLeft, barColor)
	c.drawLine(minX, y, maxX, y, textColor)
	c.drawText(plotLeft-8, y, "end", textColor, m.Mode)
	c.drawText(plotRight+8, y, "start", textColor, fmt.Sprintf("%.3g s", m.MedianSeconds))
}

// addPanel draws a title and a horizontal axis, and returns that axis and where the plot starts.
func (c *chart) addPanel(title, axis string, maxValue, height float64) (x scale, top float64) {
	x, top = newScale(maxValue, plotLeft, plotRight), c.height+titleHeight
	fmt.Fprintf(c, `<text x="%d" y="%g" font-size="16" font-weight="bold">%s</text>`+"\n", plotLeft, top-18, title)
	for _, tick := range x.ticks {
		c.drawLine(x.toPixel(tick), top, x.toPixel(tick), top+height, gridColor)
		c.drawText(x.toPixel(tick), top+height+14, "middle", textColor, fmt.Sprintf("%.4g", tick))
	}
	c.drawText((plotLeft+plotRight)/2, top+height+36, "middle", textColor, axis)
	c.height = top + height + axisHeight
	return x, top
}

func (c *chart) drawLine(x1, y1, x2, y2 float64, color string) {
	fmt.Fprintf(c, `<path d="M%.1f %.1fL%.1f %.1f" stroke="%s"/>`+"\n", x1, y1, x2, y2, color)
}

// drawText centres text vertically on y.
func (c *chart) drawText(x, y float64, anchor, color, drawText string) {
	fmt.Fprintf(c, `<text x="%.1f" y="%.1f" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y+4.5, anchor, color, drawText)
}

// scale maps values from 0 to its last tick onto pixels.
type scale struct {
	ticks    []float64
	from, to float64
}

// newScale has up to seven ticks, 1, 2 or 5 times a power of ten apart, that cover maxValue.
func newScale(maxValue, from, to float64) scale {
	const intervals = 6
	power := math.Pow(10, math.Floor(math.Log10(maxValue/intervals)))
	step := 10 * power
	for _, factor := range []float64{5, 2, 1} {
		if factor*power*intervals >= maxValue {
			step = factor * power
		}
	}
	s := scale{from: from, to: to}
	for i := range int(math.Ceil(maxValue/step)) + 1 {
		s.ticks = append(s.ticks, float64(i)*step)
	}
	return s
}

func (s scale) toPixel(value float64) float64 {
	return s.from + (s.to-s.from)*value/s.ticks[len(s.ticks)-1]
}
