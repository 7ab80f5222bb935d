<?xml version="1.0" encoding="UTF-8"?>
<comparisons version="1">
<comparison verdict="changed">
<file old-path="old.F" new-path="new.F" language="fortran" verdict="changed">
<unit name="step" verdict="changed" edits="2"/>
<change kind="directive" unit="step" side="new" line="12" summary="`prefetch_line ( 2 )` to `prefetch_line ( 4 )`"/>
<script old-digest="fa042c5f0844deb89b289f3b617ddf863e80c9538b75f563a23e85a8b1f58e0f" new-digest="6f33ad13f3edd05c924fac15e0c4da4e4b36545297dddbb71d86204a0399624a">
<update nodes="1">
<Token text="2" node="31" line="12"/>
<Token text="4" node="31" line="12"/>
</update>
<update nodes="1">
<Binary op="+" node="42" line="14"/>
<Binary op="-" node="42" line="14"/>
</update>
</script>
</file>
</comparison>
</comparisons>
