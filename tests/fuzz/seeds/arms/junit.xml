<?xml version="1.0"?>
<testsuites><!-- two suites --><testsuite name="seam">
<testcase classname="seam" name="a &amp; b &#233; &#x41;"/>
<testcase name='chain' status="run"><failure message="got 3"><![CDATA[<x>]]></failure></testcase>
<testcase name="gpu"><skipped/></testcase><testcase name="crash"><error type="crash"/></testcase>
</testsuite></testsuites>
