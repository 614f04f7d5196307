<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="bootbench" tests="{{ self.cases() }}" failures="{{ self.marked("failure") }}" errors="{{ self.marked("error") }}">
  {% for suite in suites %}
  <testsuite name="{{ suite.name }}" tests="{{ suite.cases.len() }}" failures="{{ suite.marked("failure") }}" errors="{{ suite.marked("error") }}" skipped="{{ suite.marked("skipped") }}">
    {% for case in suite.cases %}
    <testcase classname="{{ suite.name }}" name="{{ case.name }}">
      {% if let Some(mark) = case.mark %}<{{ mark }} message="{{ case.message }}"/>{% endif %}
      <system-out>{{ case.message }}</system-out>
    </testcase>
    {% endfor %}
    <system-out>{{ suite.output|join("\n") }}</system-out>
  </testsuite>
  {% endfor %}
</testsuites>
