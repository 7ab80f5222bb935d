<?xml version="1.0" encoding="UTF-8"?>
<comparisons version="1">
<comparison verdict="changed">
<file old-path="old.F90" new-path="new.F90" language="fortran" verdict="changed">
<unit name="m" verdict="changed" edits="2"/>
<script old-digest="f4d417cd0c841a1e493ecd1c55ccf30de78e7a53e97a5b0719c92b75a08d5464" new-digest="278946263fa512889d5be4f13c049d755fb3ca5bd63a8e32e96545f78f312a03">
<update nodes="1">
<Token text="1" node="54" line="15"/>
<Token text="2" node="54" line="15"/>
</update>
<update nodes="1">
<Binary op="+" node="69" line="19"/>
<Binary op="-" node="69" line="19"/>
</update>
</script>
</file>
</comparison>
</comparisons>
