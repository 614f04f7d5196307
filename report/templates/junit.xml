<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bootbench" tests="{{ self.cases().count() }}" failures="{{ self::marked(self.cases(), "failure") }}" errors="{{ self::marked(self.cases(), "error") }}">
  {% for suite in suites %}
  <testsuite name="{{ suite.name }}" tests="{{ suite.cases.len() }}" failures="{{ self::marked(suite.cases.iter(), "failure") }}" errors="{{ self::marked(suite.cases.iter(), "error") }}" skipped="{{ self::marked(suite.cases.iter(), "skipped") }}">
    {% for case in suite.cases %}
    <testcase classname="{{ suite.name }}" name="{{ case.name }}">
      {% if let Some(mark) = case.mark %}<{{ mark }} message="{{ case.message }}"/>{% endif %}
      <system-out>{{ case.message }}</system-out>
    </testcase>
    {% endfor %}
    <system-out>{% if loop.first %}{{ output|join("\n") }}{% endif %}</system-out>
  </testsuite>
  {% endfor %}
</testsuites>
